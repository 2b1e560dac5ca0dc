package menu

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

// A style is the parameters of an SGR sequence. The colours are from the
// terminal's own palette, which suits its background, light or dark, and
// nothing is said by colour alone, so NO_COLOR loses no meaning.
type style string

const (
	plain    style = ""
	bold     style = "1"
	faint    style = "2"
	reversed style = "7"
	alarm    style = "31"
	magenta  style = "35"
	cyan     style = "36"
)

const (
	gap      = "  "
	ellipsis = "…"
	// bytesPerCell is more than any visible character takes. Text is cut by
	// it first, so that a value of megabytes costs no more than a short one.
	bytesPerCell = 32
)

func (s style) on(text string) string {
	if s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle
}

func (s style) and(other style) style { return s + ";" + other }

func scopeStyle(scope settingsstore.Scope) style {
	switch scope {
	case settingsstore.Project:
		return magenta
	case settingsstore.Global:
		return cyan
	default:
		return faint
	}
}

func widthOf(text string) int { return ansi.StringWidth(text) }

// cut shortens text that is already printable.
func cut(text string, width int) string { return ansi.Truncate(text, max(width, 0), ellipsis) }

// cutLeft is like cut, but keeps the end.
func cutLeft(text string, width int) string {
	// A wide character on the edge is kept, so one more cell may have to go.
	for excess := widthOf(text) - width; excess > 0 && width > 0; excess++ {
		if kept := ansi.TruncateLeft(text, excess+1, ellipsis); widthOf(kept) <= width {
			return kept
		}
	}
	return cut(text, width)
}

// head returns at least as much of a user's text as fills the cells.
func head(text string, cells int) string { return text[:min(len(text), max(cells, 1)*bytesPerCell)] }

// showText returns a user's text as it fits on one line.
func showText(text string, width int) string { return cut(printable.Line(head(text, width)), width) }

// showValue is like showText, but lets emptiness and outer spaces be seen.
func showValue(text string, width int) string { return cut(printable.Value(head(text, width)), width) }

// wrap returns a user's text on at most so many lines.
func wrap(text string, s style, width, most int) []string {
	if text == "" || most <= 0 {
		return nil
	}
	lines := strings.Split(ansi.Wrap(printable.Line(head(text, width*most)), width, ""), "\n")
	if len(lines) > most {
		lines = append(lines[:most-1], cut(lines[most-1], width-1)+ellipsis)
	}
	for i, line := range lines {
		lines[i] = s.on(line)
	}
	return lines
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-widthOf(text), 0))
}

// spread puts two texts at the ends of a line, and shortens the left one.
func spread(left, right string, width int) string {
	room := width - widthOf(right)
	return pad(cut(left, room-1), room) + right
}

// fill returns exactly count lines.
func fill(lines []string, count int) []string {
	return append(lines, make([]string, max(count-len(lines), 0))...)[:max(count, 0)]
}

// pointer marks the line that the cursor is on.
func pointer(selected bool) string {
	if selected {
		return bold.on("›") + " "
	}
	return "  "
}
