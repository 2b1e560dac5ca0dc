package mcpperm

import (
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// An index finds the rules that match without trying each. A name that matches
// a pattern holds every run of its literal text, so each rule is filed under
// the run of three bytes that the fewest others have.
type index struct {
	matchers  []matcher
	byTrigram map[trigram][]int32
	// sieve has a bit for each trigram in the map. It turns most others away in
	// a fraction of the time of a lookup, which is a third of a decision.
	sieve [64]uint64
	// needs has, for each rule, the marks of all its trigrams. Rules that differ
	// little are filed together, and this turns most away without matching.
	needs []marks
	// unfiled are the rules that have no such run, like "*" and "db".
	unfiled []int32

	exceptions atomic.Pointer[exceptions] // for the servers last asked about
}

type trigram uint32

// inSieve returns the trigram's place by Fibonacci hashing.
func (t trigram) inSieve() (word int, bit uint64) {
	hash := t * 2654435769 >> 20
	return int(hash / 64), 1 << (hash % 64)
}

// marks stand for a set of trigrams, each by its word in the sieve.
type marks uint64

func newIndex(rules []Rule, sanitized bool) *index {
	x := &index{matchers: make([]matcher, len(rules)), needs: make([]marks, len(rules)), byTrigram: map[trigram][]int32{}}
	frequency := map[trigram]int{}
	for i := range rules {
		pattern := rules[i].Pattern
		if sanitized {
			pattern = names.SanitizePattern(pattern)
		}
		x.matchers[i] = newMatcher(&rules[i], pattern)
		for t := range literalTrigrams(pattern) {
			frequency[t]++
			word, _ := t.inSieve()
			x.needs[i] |= 1 << word
		}
	}
	for i, m := range x.matchers {
		trigrams := slices.Collect(literalTrigrams(m.pattern))
		if len(trigrams) == 0 {
			x.unfiled = append(x.unfiled, int32(i))
			continue
		}
		rarest := slices.MinFunc(trigrams, func(a, b trigram) int { return frequency[a] - frequency[b] })
		x.byTrigram[rarest] = append(x.byTrigram[rarest], int32(i))
		word, bit := rarest.inSieve()
		x.sieve[word] |= bit
	}
	return x
}

func literalTrigrams(pattern string) iter.Seq[trigram] {
	return func(yield func(trigram) bool) {
		for i := 0; i+3 <= len(pattern); i++ {
			if !strings.ContainsAny(pattern[i:i+3], names.Wildcards) && !yield(trigramAt(pattern, i)) {
				return
			}
		}
	}
}

func trigramAt(text string, i int) trigram {
	return trigram(text[i])<<16 | trigram(text[i+1])<<8 | trigram(text[i+2])
}

// matching yields the rules that match, in the order written.
func (x *index) matching(n *nameSet) iter.Seq[*matcher] {
	return func(yield func(*matcher) bool) {
		candidates := append(make([]int32, 0, 64), x.unfiled...)
		inUse, has := x.trigramsInUse(n, make([]trigram, 0, 32))
		for _, t := range inUse {
			for _, i := range x.byTrigram[t] {
				if x.needs[i]&^has == 0 {
					candidates = append(candidates, i)
				}
			}
		}
		slices.Sort(candidates)
		for _, i := range candidates {
			if m := &x.matchers[i]; n.matchedBy(m) && !yield(m) {
				return
			}
		}
	}
}

// trigramsInUse appends, once each, the trigrams of the names that may have
// rules under them. It also returns the marks of all their trigrams.
func (x *index) trigramsInUse(n *nameSet, found []trigram) (_ []trigram, all marks) {
	for _, list := range [][]string{n.targets, n.spellings} {
		for _, name := range list {
			for i := 0; i+3 <= len(name); i++ {
				t := trigramAt(name, i)
				word, bit := t.inSieve()
				all |= 1 << word
				if x.sieve[word]&bit != 0 {
					found = append(found, t)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found), all
}
