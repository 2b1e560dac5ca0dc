package textfile

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Text is a file's content as UTF-8, with no byte-order mark.
type Text struct {
	Path    string
	Content string
	Exists  bool
	// Marked says that the file began with a byte-order mark, at which
	// JavaScript's JSON.parse fails.
	Marked bool

	lineStarts func() []int
}

// NewText returns content as the text of the file at path.
func NewText(path, content string) Text {
	return Text{Path: path, Content: content, Exists: true, lineStarts: sync.OnceValue(func() []int {
		starts := []int{0}
		for line := range strings.Lines(content) {
			if strings.HasSuffix(line, "\n") {
				starts = append(starts, starts[len(starts)-1]+len(line))
			}
		}
		return starts
	})}
}

// Decode returns the text in data, which is UTF-8, or UTF-16 with a
// byte-order mark. The path only names it in problems.
func Decode(path string, data []byte) (Text, error) {
	return decode(path, string(data))
}

func decode(path, data string) (Text, error) {
	decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), data)
	text := NewText(path, decoded)
	if err != nil || !utf8.ValidString(decoded) {
		valid, _, _ := transform.String(encoding.UTF8Validator, decoded)
		return Text{Path: path, Exists: true}, text.Problem(len(valid), "the text is not UTF-8", "save the file as UTF-8")
	}
	text.Marked = decoded != data
	return text, nil
}

func (s snapshot) text() (Text, error) {
	if s.err != nil || !s.stamp.exists {
		return Text{Path: s.file.Path, Exists: s.stamp.exists}, s.err
	}
	return decode(s.file.Path, s.data)
}

// Line returns the line, from 1, of the byte at offset.
func (t Text) Line(offset int) int {
	if t.lineStarts == nil {
		return 1
	}
	line, _ := slices.BinarySearch(t.lineStarts(), offset+1)
	return line
}

// Problem returns a problem at the byte at offset.
func (t Text) Problem(offset int, message, next string) problem.Problem {
	before := t.Content[:offset]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return problem.Problem{File: t.Path, Line: t.Line(offset), Column: column, Message: message, Next: next}
}
