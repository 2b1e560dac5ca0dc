package printable

import "strings"

// Truncate returns text with at most limit characters, the last of which is
// "…" if any were left out.
func Truncate(text string, limit int) string {
	count := 0
	last := 0
	for offset := range text {
		if count == limit {
			return text[:last] + "…"
		}
		count++
		last = offset
	}
	return text
}

// FirstLine returns the first line of text that is not blank, truncated to limit.
func FirstLine(text string, limit int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Truncate(strings.TrimSpace(line), limit)
}
