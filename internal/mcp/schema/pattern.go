package schema

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// patternPieces matches the pieces of a pattern that mean the same in JavaScript,
// Python, Go and Java. What is left over is an inline flag, a named group, a
// lookbehind, \A, \Z, \p{L}, a POSIX class or the like. So are \w, \d and \b, which
// stand for ASCII in JavaScript and for any script in Python.
var patternPieces = sync.OnceValue(func() *regexp.Regexp {
	const (
		escape     = `\\[sSnrtfv^$\\.*+?()[\]{}|/]|\\x[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}`
		class      = `\[\^?(?:` + escape + `|\\-|[^\\\]])+\]`
		quantifier = `(?:(?:[*+?]|\{\d+(?:,\d*)?\})\??)?`
		atom       = `(?:` + escape + `|` + class + `|[^\\^$*+?()[\]{}|]|\))` + quantifier
		other      = `\((?:\?[:=!])?|[|^$]`
	)
	return regexp.MustCompile(`^(?:` + atom + `|` + other + `)*$`)
})

// forGo replaces lookaheads, which Go lacks, with plain groups. The result is parsed but
// never run.
var forGo = strings.NewReplacer(`\\`, `\\`, "(?=", "(?:", "(?!", "(?:")

var unicodeEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\u([[:xdigit:]]{4})`) })

// isPortable reports whether JavaScript compiles a pattern, and reads it as the server would.
func isPortable(pattern string) bool {
	if !patternPieces().MatchString(pattern) || strings.Contains(pattern, "[:") || strings.Contains(pattern, "[^]") {
		return false
	}
	// Go's parser checks the rest: that brackets pair up, and that ranges are in order.
	_, err := syntax.Parse(unicodeEscape().ReplaceAllString(forGo.Replace(pattern), `\x{$1}`), syntax.Perl)
	return err == nil
}
