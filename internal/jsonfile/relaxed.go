package jsonfile

import "strings"

// Marked reports whether the file began with a byte-order mark.
func (d *Document) Marked() bool { return d.text.Marked }

// Relaxation returns the place of the first comment or trailing comma, which
// JSON.parse would reject, as a value that serves only for its position.
func (d *Document) Relaxation() (Value, bool) {
	if d.relaxed {
		for i := range len(d.strict) {
			if d.strict[i] != d.text.Content[i] {
				return Value{document: d, start: i}, true
			}
		}
	}
	return Value{}, false
}

// TrailingComma is like [Document.Relaxation] for a reader that accepts comments.
func (d *Document) TrailingComma() (Value, bool) {
	content := d.text.Content
	for i := 0; d.relaxed && i < len(content); i++ {
		if content[i] == d.strict[i] {
			continue
		}
		if content[i] == ',' {
			return Value{document: d, start: i}, true
		}
		end := "\n"
		if strings.HasPrefix(content[i:], "/*") {
			end = "*/"
		}
		comment, _, _ := strings.Cut(content[min(i+2, len(content)):], end)
		i += len("//") + len(comment) + len(end) - 1
	}
	return Value{}, false
}
