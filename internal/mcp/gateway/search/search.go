// Package search ranks tools by how well they answer a query in plain words.
//
// A word counts for more the rarer it is, and for more in a tool's name than
// in its description. Case, word separators and English endings do not matter.
// The order is the same for the same tools and query.
package search

import (
	"cmp"
	"math"
	"slices"
)

// A Document is what can be found about one tool.
type Document struct {
	Name        string
	Description string
	Server      string // the server's name and what it offers
}

// An Index holds documents ready for ranking. It is safe for concurrent use.
type Index struct {
	entries       []entry
	averageLength float64
}

type entry struct {
	name, description, server words
	nameLength, length        float64
}

// describedBytes is how much of a description is searched. What a tool does
// comes first; pages of usage notes only add false matches.
const describedBytes = 1000

// The weights of a match by where it is.
const (
	nameWeight     = 1.5
	serverWeight   = 1.5
	coverageWeight = 3.0 // for the share of a name's words that the query says
)

// NewIndex prepares documents for ranking.
func NewIndex(documents []Document) *Index {
	index := &Index{entries: make([]entry, len(documents)), averageLength: 1}
	servers := map[string]words{}
	for i, d := range documents {
		if _, seen := servers[d.Server]; !seen {
			servers[d.Server] = wordsOf(d.Server)
		}
		name, description := wordsOf(d.Name), wordsOf(d.Description[:min(len(d.Description), describedBytes)])
		index.entries[i] = entry{name, description, servers[d.Server], float64(max(name.count(), 1)), float64(description.count())}
		index.averageLength += index.entries[i].length / float64(len(documents))
	}
	return index
}

// Rank returns the positions of the documents that match query, best first.
func (x *Index) Rank(query string) []int {
	scores := make([]float64, len(x.entries))
	matches := make([]float64, len(x.entries))
	for _, t := range termsOf(query) {
		rarity := x.match(t, matches)
		for i, match := range matches {
			scores[i] += rarity * match
		}
	}
	var ranked []int
	for i, score := range scores {
		if score > 0 {
			ranked = append(ranked, i)
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return ranked
}

// match stores how well each entry matches t, and returns how rare t is.
// Rarity and the damping of repeats in a description are those of BM25.
func (x *Index) match(t term, matches []float64) (rarity float64) {
	var matching, inServer float64
	var server words
	for i := range x.entries {
		e := &x.entries[i]
		if e.server != server {
			server, inServer = e.server, min(t.inText(e.server), 1)
		}
		repeats := t.inText(e.description)
		matches[i] = t.inName(e.name)*(nameWeight+coverageWeight/e.nameLength) +
			inServer*serverWeight +
			2.2*repeats/(repeats+0.3+0.9*e.length/x.averageLength)
		if matches[i] > 0 {
			matching++
		}
	}
	return math.Log(1 + (float64(len(x.entries))-matching+0.5)/(matching+0.5))
}
