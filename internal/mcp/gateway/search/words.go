package search

import (
	"iter"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A tokenizer turns text into the ids of its stems. It stems each word once,
// since tools' descriptions use the same few words over and over.
type tokenizer struct {
	ids    map[string]int32 // by stem
	stems  []string
	byWord map[string][]int32 // by the word as it is written
}

func newTokenizer() *tokenizer {
	return &tokenizer{ids: map[string]int32{}, byWord: map[string][]int32{}}
}

// appendIDs appends the ids of the stems in text, in order.
func (t *tokenizer) appendIDs(ids []int32, text string) []int32 {
	for word := range wordsOf(text) {
		known, ok := t.byWord[word]
		if !ok {
			for _, stem := range stemsOf(word) {
				if _, seen := t.ids[stem]; !seen {
					t.ids[stem] = int32(len(t.stems))
					t.stems = append(t.stems, stem)
				}
				known = append(known, t.ids[stem])
			}
			t.byWord[word] = known
		}
		ids = append(ids, known...)
	}
	return ids
}

// wordsOf yields the runs of letters and digits in text. In a script that is
// written without spaces, each character is a word.
func wordsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i, r := range text {
			alone := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			// The first test only saves time on the most common characters.
			inWord := 'a' <= r && r <= 'z' || !alone && r != ' ' && (unicode.IsLetter(r) || unicode.IsDigit(r))
			if inWord {
				continue
			}
			_, size := utf8.DecodeRuneInString(text[i:])
			if start < i && !yield(text[start:i]) {
				return
			}
			if alone && !yield(text[i:i+size]) {
				return
			}
			start = i + size
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

// stemsOf returns the stems of a word's parts, as in createIssue. A word with
// parts also counts whole, since others write MySQL as mysql.
func stemsOf(word string) []string {
	var stems []string
	start := 0
	previous := ' '
	for i, r := range word {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			stems = append(stems, stem(word[start:i]))
			start = i
		}
		previous = r
	}
	if start > 0 {
		stems = append(stems, stem(word[start:]))
	}
	return append(stems, stem(word))
}

// stem returns the start of word that its English inflections share:
// "creates", "creating" and "create" all give "creat".
func stem(word string) string {
	const shortest = 3
	word = strings.ToLower(word)
	if len(word) <= shortest || strings.HasSuffix(word, "ss") {
		return word
	}
	for _, ending := range [...]string{"ies", "ied", "ings", "ing", "es", "ed", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= shortest {
			return rest
		}
	}
	return word
}

// isFiller reports whether a stem is one of the English words that say nothing about a tool.
func isFiller(word string) bool { return fillers()[word] }

var fillers = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	const words = "a about an and any are as at be by can could do does for from has have how i in into is it its " +
		"me my of on or our please should that the their there these this to use using want was we will with would you your"
	for word := range strings.FieldsSeq(words) {
		set[stem(word)] = true
	}
	return set
})

// synonymsOf returns the stems that tool authors use in place of this one.
func synonymsOf(word string) []string { return synonyms()[word] }

var synonyms = sync.OnceValue(func() map[string][]string {
	groups := []string{
		"delete remove", "create add new make", "update edit modify change set", "get fetch read retrieve show view display",
		"list show enumerate display", "search find lookup query", "directory folder dir", "run execute exec", "write save",
		"image picture photo", "repository repo", "database db", "issue ticket bug",
	}
	byStem := map[string][]string{}
	for _, group := range groups {
		for word := range strings.FieldsSeq(group) {
			for other := range strings.FieldsSeq(group) {
				if other != word {
					byStem[stem(word)] = append(byStem[stem(word)], stem(other))
				}
			}
		}
	}
	// People ask in the words on the left for what tools call by the words on the right.
	// The reverse does not hold: a search for "memory" is not helped by "forget".
	for _, meaning := range []struct{ asked, written string }{
		{"open visit go browse", "navigate"},
		{"web page webpage website site link", "url"},
		{"webpage website site", "page browser"},
		{"remember memorize recall forget fact", "memory"},
		{"remember memorize store", "add create save"},
		{"recall", "search read"},
		{"forget", "delete"},
		{"fact note", "observation knowledge"},
	} {
		for word := range strings.FieldsSeq(meaning.asked) {
			for other := range strings.FieldsSeq(meaning.written) {
				byStem[stem(word)] = append(byStem[stem(word)], stem(other))
			}
		}
	}
	return byStem
})
