package textfile

import (
	"sort"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A position is an offset with its line and column.
type position struct{ offset, line, column int }

// positionSpacing is the longest distance between two indexed positions. Without the
// limit, a file on one line with a problem in every entry would take quadratic time.
const positionSpacing = 1024

// indexPositions returns the position of each line's start, and further positions within
// long lines.
func indexPositions(content string) []position {
	positions := []position{{0, 1, 1}}
	line := 1
	column := 1
	last := 0
	for offset, r := range content {
		if offset-last >= positionSpacing {
			positions = append(positions, position{offset, line, column})
			last = offset
		}
		column++
		if r == '\n' {
			line++
			column = 1
			last = offset + 1
			positions = append(positions, position{last, line, column})
		}
	}
	return positions
}

// positionBefore returns the last indexed position at or before offset. It is on the
// same line.
func (t Text) positionBefore(offset int) position {
	if t.positions == nil {
		return position{0, 1, 1}
	}
	positions := t.positions()
	return positions[sort.Search(len(positions), func(i int) bool { return positions[i].offset > offset })-1]
}

// Line returns the line, from 1, of the byte at offset.
func (t Text) Line(offset int) int { return t.positionBefore(offset).line }

// Problem returns a problem at the byte at offset.
func (t Text) Problem(offset int, message, next string) problem.Problem {
	near := t.positionBefore(offset)
	column := near.column + utf8.RuneCountInString(t.Content[near.offset:offset])
	return problem.Problem{File: t.Path, Line: near.line, Column: column, Message: message, Next: next}
}
