package menu

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// An input is one line of text, in two parts with the cursor between them.
type input struct{ before, after string }

func (in *input) text() string { return in.before + in.after }

func (in *input) press(key keystroke) {
	text := in.text()
	cursor := len(in.before)
	from := cursor
	to := cursor // The text between the two is removed.
	switch key.name {
	case "left", "ctrl+b":
		from = in.previous()
		to = from
	case "right", "ctrl+f":
		from = in.next()
		to = from
	case "home", "ctrl+a":
		from = 0
		to = 0
	case "end", "ctrl+e":
		from = len(text)
		to = len(text)
	case "backspace", "ctrl+h":
		from = in.previous()
	case "delete", "ctrl+d":
		to = in.next()
	case "ctrl+w", "alt+backspace":
		word := strings.TrimRightFunc(in.before, unicode.IsSpace)
		from = len(strings.TrimRightFunc(word, func(r rune) bool { return !unicode.IsSpace(r) }))
	case "ctrl+u":
		from = 0
	case "ctrl+k":
		to = len(text)
	}
	in.before = text[:from] + key.text
	in.after = text[to:]
}

// next returns the offset after the character at the cursor, which is all
// that a person sees as one: a letter with its accents, or a joined emoji.
func (in *input) next() int {
	character, _ := ansi.FirstGraphemeCluster(in.after, ansi.GraphemeWidth)
	return len(in.before) + len(character)
}

// previous returns the offset of the character before the cursor.
func (in *input) previous() int {
	var character string
	for rest := tail(in.before, 8); rest != ""; rest = rest[len(character):] {
		character, _ = ansi.FirstGraphemeCluster(rest, ansi.GraphemeWidth)
	}
	return len(in.before) - len(character)
}

// tail is like head, for the end of the text.
func tail(text string, cells int) string { return text[max(len(text)-max(cells, 1)*bytesPerCell, 0):] }

// view returns the part of the text around the cursor, and the cursor's column.
func (in *input) view(width int) (line string, cursor int) {
	after := showText(in.after, width)
	before := cutLeft(printable.Line(tail(in.before, width)), width-max(min(widthOf(after), width/4), 1))
	return cut(before+after, width), widthOf(before)
}
