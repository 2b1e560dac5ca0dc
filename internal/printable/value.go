package printable

import (
	"strconv"
	"strings"
)

// Value is like Line, but puts in quotes what would otherwise be hard to see:
// the empty string, and text that begins or ends with a space.
func Value(text string) string {
	if text == "" || strings.TrimSpace(text) != text {
		return Line(strconv.Quote(text))
	}
	return Line(text)
}
