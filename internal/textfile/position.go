package textfile

import (
	"sort"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A landmark is an offset whose line and column are known.
type landmark struct{ offset, line, column int }

// landmarkSpacing is the most bytes that are counted to place an offset, so
// that a file on one line with a problem in every entry still takes linear time.
const landmarkSpacing = 1024

func survey(content string) []landmark {
	landmarks := []landmark{{0, 1, 1}}
	line, column, last := 1, 1, 0
	for offset, r := range content {
		if offset-last >= landmarkSpacing {
			landmarks, last = append(landmarks, landmark{offset, line, column}), offset
		}
		if column++; r == '\n' {
			line, column, last = line+1, 1, offset+1
			landmarks = append(landmarks, landmark{last, line, column})
		}
	}
	return landmarks
}

// landmarkBefore returns the closest landmark, which is on offset's line.
func (t Text) landmarkBefore(offset int) landmark {
	if t.landmarks == nil {
		return landmark{0, 1, 1}
	}
	landmarks := t.landmarks()
	return landmarks[sort.Search(len(landmarks), func(i int) bool { return landmarks[i].offset > offset })-1]
}

// Line returns the line, from 1, of the byte at offset.
func (t Text) Line(offset int) int { return t.landmarkBefore(offset).line }

// Problem returns a problem at the byte at offset.
func (t Text) Problem(offset int, message, next string) problem.Problem {
	near := t.landmarkBefore(offset)
	column := near.column + utf8.RuneCountInString(t.Content[near.offset:offset])
	return problem.Problem{File: t.Path, Line: near.line, Column: column, Message: message, Next: next}
}
