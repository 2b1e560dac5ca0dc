package names

import (
	"strings"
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
		if name, ok = cutThrough(name, piece); !ok {
			return false
		}
	}
}

// cutPrefix returns what follows piece, a pattern without "*", at the start of name.
func cutPrefix(name, piece string) (rest string, ok bool) {
	for {
		literal, after, more := strings.Cut(piece, "?")
		if name, ok = strings.CutPrefix(name, literal); !ok || !more {
			return name, ok
		}
		if name == "" {
			return "", false
		}
		name, piece = dropFirst(name), after
	}
}

// cutThrough returns what follows the first place in name that piece matches.
func cutThrough(name, piece string) (rest string, ok bool) {
	if !strings.Contains(piece, "?") {
		_, rest, ok = strings.Cut(name, piece)
		return rest, ok
	}
	for ; name != ""; name = dropFirst(name) {
		if rest, ok = cutPrefix(name, piece); ok {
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
