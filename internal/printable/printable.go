// Package printable keeps users' text from acting on a terminal: every
// character that could move the cursor, start an escape sequence or reorder a
// line is shown as its Go escape instead.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text that is safe to show within one line.
func Line(text string) string {
	return escape(text, acts)
}

// Block is like Line, but keeps line breaks and tabs.
func Block(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool {
		return r != '\n' && r != '\t' && acts(r)
	})
}

func acts(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, unsafe func(rune) bool) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if unsafe(r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
