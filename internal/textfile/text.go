package textfile

import (
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Text is a file's content as UTF-8, with no byte-order mark.
type Text struct {
	Path    string
	Content string
	Exists  bool
	// Marked says that the file began with a byte-order mark, at which
	// JavaScript's JSON.parse fails.
	Marked bool

	positions func() []position
}

// NewText returns content as the text of the file at path.
func NewText(path, content string) Text {
	return Text{Path: path, Content: content, Exists: true, positions: sync.OnceValue(func() []position { return indexPositions(content) })}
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

// encodeLike returns content in the encoding of data, with its byte-order mark.
func encodeLike(data, content string) (string, error) {
	as := encoding.Nop
	switch {
	case strings.HasPrefix(data, "\ufeff"):
		as = unicode.UTF8BOM
	case strings.HasPrefix(data, "\xff\xfe"):
		as = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case strings.HasPrefix(data, "\xfe\xff"):
		as = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return as.NewEncoder().String(content)
}

func (s snapshot) text() (Text, error) {
	if s.err != nil || !s.stamp.exists {
		return Text{Path: s.file.Path, Exists: s.stamp.exists}, s.err
	}
	return decode(s.file.Path, s.data)
}
