// Package printable keeps users' text from acting on a terminal or hiding on
// it. Every character that could move the cursor, start an escape sequence or
// reorder a line, and every one that takes no space, is shown as its Go escape.
// Only the joiners that spell an emoji or a word stay as they are.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns text that is safe to show within one line.
func Line(text string) string {
	return escape(text, needsEscape, goEscape)
}

// Block is like Line, but keeps line breaks and tabs.
func Block(text string) string {
	unsafe := func(r rune) bool { return r != '\n' && r != '\t' && needsEscape(r) }
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), unsafe, goEscape)
}

// Exact is like Line, for text that a person approves. It also escapes what
// only looks like a space, such as a no-break space.
func Exact(text string) string {
	const blankBraille = '\u2800'
	unsafe := func(r rune) bool { return needsEscape(r) || r != ' ' && unicode.IsSpace(r) || r == blankBraille }
	return escape(text, unsafe, goEscape)
}

// JSON is like Block for JSON text, which still decodes to the same values.
func JSON(text string) string {
	// In valid JSON, a character below the space is white space between tokens.
	unsafe := func(r rune) bool { return r > ' ' && needsEscape(r) }
	// A carriage return would let the rest of a line overwrite its start.
	return escape(strings.ReplaceAll(text, "\r", ""), unsafe, jsonEscape)
}

func needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// joins reports whether r is an invisible character that changes how its neighbours are
// drawn, as in an emoji. Two such characters in a row do not count, so they cannot be
// used to hide a message.
func joins(before, r, after rune) bool {
	const nonJoiner, joiner, textStyle, emojiStyle, keycap = '\u200c', '\u200d', '\ufe0e', '\ufe0f', '\u20e3'
	symbol := func(r rune) bool { return r >= utf8.RuneSelf && unicode.IsSymbol(r) }
	// The scripts from Arabic to Sinhala spell words with joiners.
	cursive := func(r rune) bool { return '\u0600' <= r && r <= '\u0dff' && unicode.In(r, unicode.L, unicode.M) }
	switch r {
	case textStyle, emojiStyle:
		return symbol(before) || after == keycap && '#' <= before && before <= '9'
	case joiner:
		return (symbol(before) || before == emojiStyle) && symbol(after) || cursive(before) && cursive(after)
	case nonJoiner:
		return cursive(before) && cursive(after)
	}
	return false
}

func escape(text string, unsafe func(rune) bool, escaped func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var shown strings.Builder
	var before rune
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		text = text[size:]
		after, _ := utf8.DecodeRuneInString(text)
		if text == "" {
			after = 0
		}
		if unsafe(r) && !joins(before, r, after) {
			shown.WriteString(escaped(r))
		} else {
			shown.WriteRune(r)
		}
		before = r
	}
	return shown.String()
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) string {
	if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
