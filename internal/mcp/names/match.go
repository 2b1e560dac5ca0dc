package names

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Wildcards are the characters that have a meaning in a pattern. There is no
// way to escape them.
const Wildcards = "*?"

// HasWildcard reports whether pattern can match anything but itself.
func HasWildcard(pattern string) bool { return strings.ContainsAny(pattern, Wildcards) }

// Match reports whether pattern matches the whole of name, with case. In a
// pattern "*" stands for any run of characters and "?" for one.
func Match(pattern, name string) bool {
	piece, pattern, starred := strings.Cut(pattern, "*")
	name, ok := cutPrefix(name, piece)
	if !ok || !starred {
		return ok && name == ""
	}
	for {
		piece, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return hasSuffix(name, piece)
		}
		// The earliest place for a piece leaves the most room for the others,
		// so no later place needs to be tried.
		name, ok = cutThrough(name, piece)
		if !ok {
			return false
		}
	}
}

// cutPrefix returns what follows piece, a pattern without "*", at the start of name.
func cutPrefix(name, piece string) (rest string, ok bool) {
	for {
		literal, after, more := strings.Cut(piece, "?")
		name, ok = strings.CutPrefix(name, literal)
		if !ok || !more {
			return name, ok
		}
		if name == "" {
			return "", false
		}
		name = dropFirst(name)
		piece = after
	}
}

// cutThrough returns what follows the first place in name that piece matches.
func cutThrough(name, piece string) (rest string, ok bool) {
	if !strings.Contains(piece, "?") {
		_, rest, ok = strings.Cut(name, piece)
		return rest, ok
	}
	for ; name != ""; name = dropFirst(name) {
		rest, ok = cutPrefix(name, piece)
		if ok {
			return rest, true
		}
	}
	return "", false
}

func hasSuffix(name, piece string) bool {
	start := len(name)
	for range piece {
		_, size := utf8.DecodeLastRuneInString(name[:start])
		start -= size
	}
	rest, ok := cutPrefix(name[start:], piece)
	return ok && rest == ""
}

func dropFirst(name string) string {
	_, size := utf8.DecodeRuneInString(name)
	return name[size:]
}

// Covers reports whether outer matches every name that inner matches. It may say no for
// an unusual pair such as "?*" and "*?", but never says yes wrongly.
//
// It matches inner as if it were a name, with the usual backtracking to the latest "*".
// A "*" in inner can be matched only by a "*" in outer.
func Covers(outer, inner string) bool {
	o := []rune(outer)
	in := []rune(inner)
	i := 0
	j := 0
	star := -1
	resume := 0
	for j < len(in) {
		switch {
		case i < len(o) && o[i] == '*':
			resume = j
			star = i
			i++
		case i < len(o) && (o[i] == in[j] || o[i] == '?' && in[j] != '*'):
			i++
			j++
		case star >= 0:
			resume++
			i = star + 1
			j = resume
		default:
			return false
		}
	}
	return strings.Trim(string(o[i:]), "*") == ""
}

// Overlap reports whether some name matches both patterns. It fills a table of the
// prefixes of both, as an edit distance does, and keeps one row of it.
func Overlap(a, b string) bool {
	first := []rune(a)
	second := []rune(b)
	// reached[j] says that the part of first that has been read and second[:j] can match the same text.
	reached := make([]bool, len(second)+1)
	reached[0] = true
	for i := 0; ; i++ {
		starred := i < len(first) && first[i] == '*'
		for j, r := range second {
			reached[j+1] = reached[j+1] || reached[j] && (starred || r == '*')
		}
		if i == len(first) {
			return reached[len(second)]
		}
		for j := len(second); j >= 0; j-- {
			absorbed := reached[j] && (starred || j < len(second) && second[j] == '*')
			paired := j > 0 && reached[j-1] && (first[i] == second[j-1] || first[i] == '?' || second[j-1] == '?')
			reached[j] = absorbed || paired
		}
	}
}

// Clean returns a pattern as its author meant it: without typographic quotes or
// invisible characters, and without space at its ends or around a colon.
func Clean(pattern string) string {
	pattern = strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.In(r, unicode.Pi, unicode.Pf, unicode.Cf) {
			return -1
		}
		return r
	}, pattern)
	parts := strings.Split(pattern, ":")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Join(parts, ":")
}

// WholeWords returns the [Words] of a pattern that no wildcard can make longer.
func WholeWords(pattern string) []string {
	words := strings.FieldsFunc(pattern, func(r rune) bool { return r == '_' || !isWordCharacter(r) && r != '*' && r != '?' })
	return slices.DeleteFunc(words, HasWildcard)
}
