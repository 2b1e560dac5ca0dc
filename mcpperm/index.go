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
	// rulesAt has the positions of each node's rules. The root, which is node 0,
	// has those with no whole word, like "*" and "del*".
	rulesAt  [][]int
	children map[edge]int

	exceptions atomic.Pointer[exceptions] // for the servers last asked about
}

type edge struct {
	parent int
	word   string
}

func newIndex(rules []Rule) *index {
	x := &index{rulesAt: make([][]int, 1), children: make(map[edge]int, len(rules))}
	for i := range rules {
		m, node := newMatcher(&rules[i]), 0
		if m.cleaned == m.pattern && !names.EndsInHash(m.cleaned) {
			for _, word := range names.WholeWords(m.cleaned) {
				node = x.child(edge{node, word})
			}
		}
		x.matchers, x.rulesAt[node] = append(x.matchers, m), append(x.rulesAt[node], i)
	}
	return x
}

// child returns the node that e leads to, and adds it if need be.
func (x *index) child(e edge) int {
	if x.children[e] == 0 {
		x.children[e], x.rulesAt = len(x.rulesAt), append(x.rulesAt, nil)
	}
	return x.children[e]
}

// candidates returns the positions of the rules that may match, in order. No word may be repeated.
func (x *index) candidates(words []string) []int {
	found := make([]int, 0, 16)
	for nodes := append(make([]int, 0, 16), 0); len(nodes) > 0; nodes = nodes[1:] {
		found = append(found, x.rulesAt[nodes[0]]...)
		for _, word := range words {
			if child := x.children[edge{nodes[0], word}]; child != 0 {
				nodes = append(nodes, child)
			}
		}
	}
	slices.Sort(found)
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
