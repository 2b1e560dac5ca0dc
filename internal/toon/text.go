package toon

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A class says what the characters of a text ask of its spelling.
type class uint8

const (
	quoteAsKey   class = 1 << iota // not a letter, a digit, _ or .
	quoteAsValue                   // has a meaning in TOON's syntax
	escaped                        // written with a backslash, in JSON and in TOON
)

// classes holds the class of each byte. It is a constant so that no program
// pays for building it: 0 is a word character, 1 quoteAsKey, 3 also
// quoteAsValue, 7 also escaped.
const classes = "" +
	"77777777777777777777777777777777" + // control characters
	"11711111111131010000000000311111" + //  !"#$%&'()*+,-./0123456789:;<=>?
	"10000000000000000000000000037310" + // @ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_
	"10000000000000000000000000031311" + // `abcdefghijklmnopqrstuvwxyz{|}~
	"1111111111111111111111111111111111111111111111111111111111111111" +
	"1111111111111111111111111111111111111111111111111111111111111111"

func classOf(c byte) class { return class(classes[c] & 7) }

// plainRun returns the end of the bytes from at on that need no escape, and their classes.
func plainRun(json []byte, at int) (int, class) {
	var chars class
	for ; uint(at) < uint(len(json)); at++ {
		c := classOf(json[at])
		if c&escaped != 0 {
			break
		}
		chars |= c
	}
	return at, chars
}

// text reads a string from after its opening quote.
func (t *tape) text(start int) int {
	end, chars := plainRun(t.json, start)
	if t.peek(end) != '"' {
		return t.escapedText(start)
	}
	return t.add(text, chars, start, end) + 1
}

// escapedText reads a string with escapes. TOON has one spelling for each
// character, so equal strings end up as equal bytes.
func (t *tape) escapedText(at int) int {
	start := len(t.rewrites)
	var chars class
	for {
		end, run := plainRun(t.json, at)
		t.rewrites = append(t.rewrites, t.json[at:end]...)
		chars |= run
		if t.peek(end) == '"' {
			t.addRewrite(text, chars, start)
			return end + 1
		}
		var r rune
		if r, at = t.escape(end); at == failed {
			return failed
		}
		t.rewrites = appendRune(t.rewrites, r)
		chars |= classOf(byte(min(r, utf8.RuneSelf)))
	}
}

// escape reads one character that is written with a backslash.
func (t *tape) escape(at int) (rune, int) {
	if i := strings.IndexByte(`"\/bfnrt`, t.peek(at+1)); i >= 0 && t.peek(at) == '\\' {
		return rune("\"\\/\b\f\n\r\t"[i]), at + 2
	}
	r, at := t.codeUnit(at)
	if !utf16.IsSurrogate(r) {
		return r, at
	}
	low, at := t.codeUnit(at)
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		t.err = errSurrogate
		return 0, failed
	}
	return r, at
}

// codeUnit reads \uXXXX.
func (t *tape) codeUnit(at int) (rune, int) {
	end := at + len(`\uXXXX`)
	if end > len(t.json) || t.json[at] != '\\' || t.json[at+1] != 'u' {
		return 0, failed
	}
	unit, err := strconv.ParseUint(string(t.json[at+2:end]), 16, 16)
	if err != nil {
		return 0, failed
	}
	return rune(unit), end
}

func appendRune(out []byte, r rune) []byte {
	switch {
	case r == '"' || r == '\\':
		return append(out, '\\', byte(r))
	case r == '\n':
		return append(out, `\n`...)
	case r == '\r':
		return append(out, `\r`...)
	case r == '\t':
		return append(out, `\t`...)
	case r < ' ':
		return fmt.Appendf(out, `\u%04x`, r)
	}
	return utf8.AppendRune(out, r)
}

// bareKey reports whether a key can do without quotes.
func bareKey(s []byte, chars class) bool {
	return len(s) > 0 && chars&quoteAsKey == 0 && s[0] != '.' && !isDigit(s[0])
}

// bareValue reports whether a string would still be read as itself without quotes.
func bareValue(s []byte, chars class) bool {
	if len(s) == 0 || chars&quoteAsValue != 0 || s[len(s)-1] == ' ' {
		return false
	}
	switch s[0] {
	case ' ', '-', '#':
		return false
	case 't', 'f', 'n':
		return string(s) != "true" && string(s) != "false" && string(s) != "null"
	case '+':
		return !looksNumeric(s[1:])
	}
	return !isDigit(s[0]) || !looksNumeric(s)
}

func looksNumeric(s []byte) bool {
	_, _, end := scanDecimal(s, 0)
	return end == len(s)
}
