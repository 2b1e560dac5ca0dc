package policy

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// index finds the rules that may match a call without trying every rule. Each whole word
// of a pattern is also a word of every name that matches it, however the name was
// sanitized. So the rules are stored in a trie keyed by their words, and a lookup
// follows only the words of the call.
type index struct {
	patterns []*pattern
	// root has the rules with no whole word, like "*" and "del*".
	root branch

	owners atomic.Pointer[owners] // for the servers last asked about
}

type branch struct {
	rules  []int // their positions
	byWord map[string]*branch
}

func newIndex(rules []Rule) *index {
	x := &index{}
	for i := range rules {
		p := newPattern(&rules[i])
		at := &x.root
		if p.cleaned == p.written && !names.EndsInHash(p.cleaned) {
			for _, word := range names.WholeWords(p.cleaned) {
				at = at.child(word)
			}
		}
		x.patterns = append(x.patterns, p)
		at.rules = append(at.rules, i)
	}
	return x
}

// child returns the branch for word, and adds it if need be.
func (b *branch) child(word string) *branch {
	if b.byWord == nil {
		b.byWord = map[string]*branch{}
	}
	if b.byWord[word] == nil {
		b.byWord[word] = &branch{}
	}
	return b.byWord[word]
}

// candidates returns the rules that may match a name made of the words, in order.
// No word may be repeated. With nil words it returns all the rules.
func (x *index) candidates(words []string) []*pattern {
	if words == nil {
		return x.patterns
	}
	positions := x.root.appendRules(make([]int, 0, 16), words)
	slices.Sort(positions)
	found := make([]*pattern, len(positions))
	for i, position := range positions {
		found[i] = x.patterns[position]
	}
	return found
}

func (b *branch) appendRules(found []int, words []string) []int {
	found = append(found, b.rules...)
	for _, word := range words {
		if next := b.byWord[word]; next != nil {
			found = next.appendRules(found, words)
		}
	}
	return found
}

// words returns each word of the operation's names once. Spellings only join
// these words. It returns nil if some of them are not known.
func (s *spelled) words() []string {
	if s.pi.Cut {
		return nil
	}
	t := s.tool
	words := wordsOf(s.mode, t.Server, t.Name, t.AdapterName(), t.Alias, s.query, s.reference)
	if !t.MayBeShortened() {
		return words
	}
	s.findNames() // A word may have been cut.
	return wordsOf(s.mode, slices.Concat(words, s.qualified, s.inPi)...)
}

func wordsOf(mode mode, texts ...string) []string {
	words := append(make([]string, 0, 16), everyCall, "server", strings.TrimPrefix(string(mode), "mcp_"))
	for _, text := range texts {
		words = names.Words(words, text)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// owners has the positions of a layer's rules by the server that each names, or
// else under "". A listing asks about every server, and each need not try all rules.
type owners struct {
	servers  *names.Servers
	byServer map[string][]int
}

// about returns, in order, the rules that name the server or that name none.
func (x *index) about(server string, servers *names.Servers) []*pattern {
	known := x.owners.Load()
	if known == nil || known.servers != servers {
		known = &owners{servers, map[string][]int{}}
		for i, p := range x.patterns {
			owner, _ := servers.Owner(p.cleaned)
			known.byServer[owner] = append(known.byServer[owner], i)
		}
		x.owners.Store(known)
	}
	var found []*pattern
	for _, position := range slices.Sorted(slices.Values(slices.Concat(known.byServer[server], known.byServer[""]))) {
		found = append(found, x.patterns[position])
	}
	return found
}
