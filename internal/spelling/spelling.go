// Package spelling finds what a mistyped word was meant to be.
package spelling

import (
	"strconv"
	"strings"
	"unicode"
)

// longest bounds the work. Nobody types a longer name by hand.
const longest = 256

// Resembles reports whether word is wanted but for case, separators and a slip
// of one or two letters.
func Resembles(word, wanted string) bool {
	return distance(word, wanted) <= min(2, len(wanted)/3)
}

// Nearest returns the candidate that word is most like, or "" if none is close.
func Nearest(word string, candidates []string) string {
	nearest := ""
	least := max(1, len(word)/3) + 1
	for _, candidate := range candidates {
		if d := distance(word, candidate); d < least {
			nearest = candidate
			least = d
		}
	}
	return nearest
}

// Suggest returns `did you mean "x"?` for the nearest candidate, or "".
func Suggest(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	return ""
}

// distance counts the letters that must be added, dropped, changed or swapped to turn
// one word into the other. It is the optimal string alignment distance, and keeps three
// rows of the table.
func distance(first, second string) int {
	if len(first) > longest || len(second) > longest {
		return longest
	}
	a := letters(first)
	b := letters(second)
	before := make([]int, len(b)+1)
	previous := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			row[j+1] = 1 + min(row[j], previous[j], previous[j+1])
			if a[i] == b[j] {
				row[j+1] = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, previous, row = previous, row, before
	}
	return previous[len(b)]
}

func letters(word string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word)))
}

// Letters returns a name in lower case and without separators, so that Drop-Table is the same as drop_table.
func Letters(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
