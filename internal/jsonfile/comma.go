package jsonfile

import "strings"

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
