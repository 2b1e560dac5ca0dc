package mcpperm

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// An index finds the rules that may match without trying each. A whole word of
// a pattern is a word of every name that matches it, however that was sanitized.
// So the rules are in a tree, each at the end of the path that its words spell.
type index struct {
	matchers []*matcher
	// root has the rules with no whole word, like "*" and "del*".
	root branch

	exceptions atomic.Pointer[exceptions] // for the servers last asked about
}

type branch struct {
	rules  []int // their positions
	byWord map[string]*branch
}

func newIndex(rules []Rule) *index {
	x := &index{}
	for i := range rules {
		m, at := newMatcher(&rules[i]), &x.root
		if m.cleaned == m.pattern && !names.EndsInHash(m.cleaned) {
			for _, word := range names.WholeWords(m.cleaned) {
				at = at.child(word)
			}
		}
		x.matchers, at.rules = append(x.matchers, m), append(at.rules, i)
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

// candidates returns the positions of the rules that may match, in order. No word may be repeated.
func (x *index) candidates(words []string) []int {
	found := x.root.appendRules(make([]int, 0, 16), words)
	slices.Sort(found)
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

// words returns each word of the call's names once. Spellings only join these.
func (c *call) words() []string {
	words := append(make([]string, 0, 16), everyCall, "server", strings.TrimPrefix(string(c.mode), "mcp_"))
	for _, name := range [...]string{c.tool.Server, c.tool.Name, c.tool.AdapterName(), c.tool.Alias, c.query, c.reference} {
		words = names.Words(words, name)
	}
	if c.tool.MayBeShortened() { // Then a word may have been cut.
		c.spell()
		for _, name := range c.spellings {
			words = names.Words(words, name)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
