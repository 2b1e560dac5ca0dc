// Package search ranks tools by how well they answer a query in plain words.
//
// The ranking is BM25 over a tool's name, description and server. A word counts
// for more the rarer it is, and words that stand together in the query count
// for more where they do so in the tool. Case, word separators and English
// endings do not matter. The order is the same for the same tools and query.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A Document is what can be found about one tool.
type Document struct {
	Name        string
	Description string
	Server      string // the server's name and what it offers
}

// An Index holds documents ready for ranking. It is safe for concurrent use.
type Index struct {
	words         *tokenizer
	entries       []entry
	averageLength float32
}

// An entry has the ids of the stems in each part of a document.
type entry struct {
	name, description, server []int32
}

const (
	// describedBytes is how much of a description is searched. What a tool does
	// comes first; pages of usage notes only add false matches.
	describedBytes = 1000
	// maxTerms bounds the work that one query can cause.
	maxTerms = 32
)

// The weights of a match by where it is. One in a description has the weight 1.
const (
	nameWeight     = 1.5
	serverWeight   = 1.5
	coverageWeight = 4.0 // for the share of a name's words that the query says
	phraseWeight   = 0.25
	// openingWeight is added for the first words of a description, which say what the tool does.
	openingWeight = 0.5
	openingWords  = 12
)

// How much an inexact match counts. The query's own word counts as 1.
const (
	compoundWorth = 0.7
	synonymWorth  = 0.4
	prefixWorth   = 0.4
)

// BM25's usual parameters: how soon repeats stop counting, and how much a long text is discounted.
const k1, b = 1.2, 0.75

// NewIndex prepares documents for ranking.
func NewIndex(documents []Document) *Index {
	x := &Index{words: newTokenizer(), entries: make([]entry, len(documents)), averageLength: 1}
	servers := map[string][]int32{}
	var ids []int32
	for i, d := range documents {
		if _, seen := servers[d.Server]; !seen {
			servers[d.Server] = x.words.appendIDs(nil, d.Server)
		}
		ids = x.words.appendIDs(ids[:0], d.Name)
		nameLength := len(ids)
		ids = x.words.appendIDs(ids, d.Description[:min(len(d.Description), describedBytes)])
		kept := slices.Clone(ids)
		x.entries[i] = entry{kept[:nameLength], kept[nameLength:], servers[d.Server]}
		x.averageLength += float32(len(ids)-nameLength) / float32(len(documents))
	}
	return x
}

// term is one word of a query. It is indexed by stem id, and holds how closely each stem
// matches the word, from 0 to 1.
type term []float32

func (x *Index) termsOf(query string) []term {
	var all []string
	for word := range wordsOf(query) {
		if len(all) < 4*maxTerms {
			all = append(all, stemsOf(word)...)
		}
	}
	keywords := slices.DeleteFunc(slices.Clone(all), isFiller)
	if len(keywords) == 0 {
		keywords = all
	}
	var terms []term
	for i, word := range keywords {
		if len(terms) == maxTerms || slices.Contains(keywords[:i], word) {
			continue
		}
		t := make(term, len(x.words.stems))
		for id, stem := range x.words.stems {
			switch {
			case stem == word:
				t[id] = 1
			case len(word) >= 3 && isCompound(stem, word, keywords):
				t[id] = compoundWorth
			case len(word) >= 3 && strings.HasPrefix(stem, word), len(stem) >= 5 && strings.HasPrefix(word, stem):
				t[id] = prefixWorth
			case slices.Contains(synonymsOf(word), stem):
				t[id] = synonymWorth
			}
		}
		terms = append(terms, t)
	}
	return terms
}

// isCompound reports whether stem is word run together with another of the
// query's words, as keyvault is in a search for "key vault".
func isCompound(stem, word string, query []string) bool {
	return len(stem) > len(word) && strings.Contains(stem, word) && slices.ContainsFunc(query, func(other string) bool {
		first := word
		second := other
		if !strings.HasPrefix(stem, word) {
			first = other
			second = word
		}
		// Stemming may have taken a letter from the end of the first.
		between := len(stem) - len(first) - len(second)
		return other != word && 0 <= between && between <= 1 && strings.HasPrefix(stem, first) && strings.HasSuffix(stem, second)
	})
}

// Rank returns the positions of the documents that match query, best first.
func (x *Index) Rank(query string) []int {
	scores := make([]float32, len(x.entries))
	matches := make([]float32, len(x.entries))
	terms := x.termsOf(query)
	add := func(weight float32, match func(*entry) float32) {
		var matching float32
		for i := range x.entries {
			matches[i] = match(&x.entries[i])
			matching += min(matches[i], 1)
		}
		rarity := float32(math.Log(float64(1 + (float32(len(x.entries))-matching+0.5)/(matching+0.5))))
		for i, match := range matches {
			scores[i] += weight * rarity * match
		}
	}
	for i, t := range terms {
		add(1, func(e *entry) float32 { return x.match(t, e) })
		if i > 0 {
			add(phraseWeight, func(e *entry) float32 {
				return max(phrase(terms[i-1], t, e.name), phrase(terms[i-1], t, e.description))
			})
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

// match scores an entry for one term. Repeats in a description are damped as in BM25.
func (x *Index) match(t term, e *entry) float32 {
	var repeats float32
	for _, id := range e.description {
		repeats += t[id]
	}
	repeats += openingWeight * t.best(e.description[:min(len(e.description), openingWords)])
	return t.best(e.name)*(nameWeight+coverageWeight/float32(max(len(e.name), 1))) + t.best(e.server)*serverWeight +
		(k1+1)*repeats/(repeats+k1*(1-b+b*float32(len(e.description))/x.averageLength))
}

func (t term) best(ids []int32) (best float32) {
	for _, id := range ids {
		if t[id] > best {
			best = t[id]
		}
	}
	return best
}

// phrase scores how well two terms match adjacent words of a text.
func phrase(first, second term, ids []int32) (best float32) {
	for i := 1; i < len(ids); i++ {
		if both := first[ids[i-1]] * second[ids[i]]; both > best {
			best = both
		}
	}
	return best
}
