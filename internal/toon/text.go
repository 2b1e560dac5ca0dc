package toon

import (
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A class says how the characters of a string must be written.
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

func classesOf(s []byte) class {
	var chars class
	for _, c := range s {
		chars |= classOf(c)
	}
	return chars
}

// text notes the string that stands, with its quotes, between two offsets. TOON
// has one spelling for each character, so equal strings end up as equal bytes.
func (t *tape) text(start, end int) {
	chars := classesOf(t.json[start+1 : end-1])
	if chars&escaped == 0 {
		t.add(text, chars, start+1, end-1)
		return
	}
	unquoted, _ := jsontext.AppendUnquote(nil, t.json[start:end]) // The decoder has checked it.
	from := len(t.rewrites)
	for _, r := range string(unquoted) {
		t.rewrites = appendRune(t.rewrites, r)
	}
	t.addRewrite(text, classesOf(unquoted), from)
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
