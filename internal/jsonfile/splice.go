package jsonfile

import (
	"cmp"
	"slices"
	"strings"
)

// A splice replaces the bytes from start up to end with text.
type splice struct {
	start, end int
	text       string
}

// apply makes the splices. Those at one offset keep their order, and two
// removals may share the space between them.
func (d *Document) apply(splices []splice) {
	if len(splices) == 0 {
		return
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	pieces := make([]string, 0, 2*len(splices)+1)
	done := 0
	for _, s := range splices {
		pieces = append(pieces, d.text.Content[done:max(done, s.start)], s.text)
		done = max(done, s.end)
	}
	d.setContent(strings.Join(append(pieces, d.text.Content[done:]), ""))
}

// commaBetween returns the offset of the comma in a gap between two tokens, or
// -1. The strict text will not do, because a trailing comma is blank there.
func (d *Document) commaBetween(start, end int) int {
	if i := strings.IndexByte(blankRelaxations(d.text.Content[start:end]), ','); i >= 0 {
		return start + i
	}
	return -1
}

// appendTo returns the splices that add children after last, which does not
// exist in an empty container. Comments stay with what they followed.
func (d *Document) appendTo(container, last Value, style layout, children []string) []splice {
	if len(children) == 0 {
		return nil
	}
	text := style.lead + strings.Join(children, ","+style.lead)
	if !last.Exists() {
		return d.fill(container, style, text)
	}
	if !style.multiline() {
		return []splice{{last.end(), last.end(), "," + text}}
	}
	closing := container.end() - 1
	afterComments := len(strings.TrimRight(d.text.Content[:closing], whitespace))
	if d.commaBetween(last.end(), closing) >= 0 {
		return []splice{{afterComments, afterComments, text + ","}}
	}
	return []splice{{last.end(), last.end(), ","}, {afterComments, afterComments, text}}
}

// fill returns the splices that put text into an empty container.
func (d *Document) fill(container Value, style layout, text string) []splice {
	inside, closing := container.Index+1, container.end()-1
	if !style.multiline() || d.commaBetween(inside, closing) >= 0 {
		return []splice{{inside, inside, text}}
	}
	afterComments := len(strings.TrimRight(d.text.Content[:closing], whitespace))
	return []splice{{afterComments, closing, text + d.newline() + d.indentAt(container.Index)}}
}
