package search

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// words is text reduced to lower-case stems, each with a space before and
// after it, so that finding a word is finding a substring.
type words string

func wordsOf(text string) words {
	out := make([]byte, 1, len(text)+len(text)/8+2)
	out[0] = ' '
	start := 1
	endWord := func() {
		if len(out) > start {
			out = append(out[:start+len(stem(out[start:]))], ' ')
			start = len(out)
		}
	}
	previous := ' '
	for _, r := range text {
		switch {
		case 'a' <= r && r <= 'z':
			out = append(out, byte(r))
		case r == ' ' || !unicode.IsLetter(r) && !unicode.IsDigit(r):
			endWord()
		case isWordByItself(r):
			endWord()
			out = utf8.AppendRune(out, r)
			endWord()
		default:
			if unicode.IsUpper(r) && unicode.IsLower(previous) {
				endWord()
			}
			out = utf8.AppendRune(out, unicode.ToLower(r))
		}
		previous = r
	}
	endWord()
	return words(out)
}

// isWordByItself reports whether r belongs to a script written without spaces.
func isWordByItself(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// stem returns the start of word that its English inflections share:
// "creates", "creating" and "create" all give "creat".
func stem(word []byte) []byte {
	const shortest = 3
	if len(word) <= shortest || bytes.HasSuffix(word, []byte("ss")) {
		return word
	}
	for _, ending := range [...]string{"ies", "ing", "es", "ed", "s", "e", "y"} {
		rest := len(word) - len(ending)
		if rest >= shortest && string(word[rest:]) == ending {
			return word[:rest]
		}
	}
	return word
}

func (w words) list() []string { return strings.Fields(string(w)) }

func (w words) count() int { return strings.Count(string(w), " ") - 1 }

// A term is one word of a query, with the other ways in which a tool may say it.
type term struct {
	whole    string
	start    string // matches longer words, as "repo" does "repository"; empty for a short word
	synonyms []string
}

// What an occurrence is worth when it is not the word itself.
const (
	startWorth   = 0.5
	synonymWorth = 0.35
)

// maxTerms bounds the work that one query can cause.
const maxTerms = 16

const fillers = " a an and are as at be by can do for from how i in into is it me my of on or that the to use want with "

// synonymGroups are the stems that tool authors use for one another.
const synonymGroups = ` delet remov | creat add new mak | updat edit modif chang | get fetch read retriev show view ` +
	`| search find lookup | director folder dir | run execut exec | writ sav | imag pictur photo ` +
	`| repositor repo | databas db | issu ticket bug `

func termsOf(query string) []term {
	all := wordsOf(query).list()
	telling := slices.DeleteFunc(slices.Clone(all), func(word string) bool {
		return strings.Contains(fillers, " "+word+" ")
	})
	if len(telling) == 0 {
		telling = all
	}
	var terms []term
	for i, word := range telling {
		if len(terms) < maxTerms && !slices.Contains(telling[:i], word) {
			terms = append(terms, termOf(word))
		}
	}
	return terms
}

func termOf(word string) term {
	t := term{whole: " " + word + " "}
	if len(word) >= 3 {
		t.start = " " + word
	}
	for group := range strings.SplitSeq(synonymGroups, "|") {
		if !strings.Contains(group, t.whole) {
			continue
		}
		for other := range strings.FieldsSeq(group) {
			if other != word {
				t.synonyms = append(t.synonyms, " "+other+" ")
			}
		}
	}
	return t
}

// inText is how often the term occurs in w.
func (t term) inText(w words) float64 {
	if t.start == "" {
		return float64(strings.Count(string(w), t.whole))
	}
	// A space is the commonest byte here, so the search skips it and looks back.
	word, text, found := t.start[1:], string(w), 0.0
	for {
		at := strings.Index(text, word)
		if at < 0 {
			return found
		}
		end := at + len(word)
		if at > 0 && text[at-1] == ' ' {
			if text[end] == ' ' {
				found++
			} else {
				found += startWorth
			}
		}
		text = text[end:]
	}
}

// inName is how well a name says the term, from 0 to 1.
func (t term) inName(name words) float64 {
	if found := t.inText(name); found > 0 {
		return min(found, 1)
	}
	for _, synonym := range t.synonyms {
		if strings.Contains(string(name), synonym) {
			return synonymWorth
		}
	}
	return 0
}
