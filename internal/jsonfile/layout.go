package jsonfile

import (
	"bytes"
	"encoding/json"
	"strings"
)

// A layout is how one object or array spaces its children.
type layout struct {
	// lead stands before each child: a line break and indentation, or the
	// spaces after a comma.
	lead  string
	colon string
	unit  string // one level of indentation
}

// layoutOf returns the layout for a new child of the container. It copies the spacing of
// an existing child, or of the document if child does not exist.
func (d *Document) layoutOf(container, child Value) layout {
	style := layout{colon: ": "}
	if !child.Exists() {
		root := d.Root()
		if container.Index == root.Index || strings.Contains(root.Raw, "\n") {
			style.unit = d.indentUnit()
			style.lead = d.newline() + d.indentAt(container.Index) + style.unit
		}
		return style
	}
	if key := d.strict[child.start:child.Index]; key != "" {
		colon := key[strings.LastIndexByte(key, '"')+1:]
		// Wider spacing aligns one value, or hides a comment, and is not a style to copy.
		if len(colon) <= len(" : ") && !strings.ContainsAny(colon, "\r\n") {
			style.colon = colon
		}
	}
	before := d.strict[:child.start]
	gap := before[len(strings.TrimRight(before, whitespace)):]
	isFirstChild := len(before) == container.Index+1
	switch {
	case strings.Contains(gap, "\n"):
		style.unit = d.indentUnit()
		style.lead = d.newline() + d.indentAt(child.start)
	case gap != "", isFirstChild && style.colon != ":":
		style.lead = " "
	}
	return style
}

func (l layout) multiline() bool { return strings.Contains(l.lead, "\n") }

// format lays out a value that becomes one of the children.
func (l layout) format(raw string) string {
	if raw[0] != '{' && raw[0] != '[' {
		return raw
	}
	if !l.multiline() {
		return compact(raw)
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(raw), "", l.unit) // The caller has validated raw.
	return strings.ReplaceAll(indented.String(), "\n", l.lead)
}

func compact(raw string) string {
	var compacted bytes.Buffer
	_ = json.Compact(&compacted, []byte(raw)) // The caller has validated raw.
	return compacted.String()
}

// newline returns the line end of the document's first line.
func (d *Document) newline() string {
	if line, _, ok := strings.Cut(d.text.Content, "\n"); ok && strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

// indentAt returns the indentation of the line that holds offset.
func (d *Document) indentAt(offset int) string {
	line := d.text.Content[strings.LastIndexByte(d.text.Content[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// indentUnit returns how far the first top-level key is indented, or a tab.
func (d *Document) indentUnit() string {
	root := d.Root()
	if firstKey := strings.IndexByte(root.Raw, '"'); firstKey >= 0 {
		if unit := strings.TrimPrefix(d.indentAt(root.Index+firstKey), d.indentAt(root.Index)); unit != "" {
			return unit
		}
	}
	return "\t"
}
