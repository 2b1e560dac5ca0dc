package jsonfile

import (
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// commaBetween returns the offset of the comma in a gap between two tokens, or -1. It
// cannot search the strict text, where a trailing comma has been blanked.
func (d *Document) commaBetween(start, end int) int {
	if i := strings.IndexByte(blankCommentsAndCommas(d.text.Content[start:end]), ','); i >= 0 {
		return start + i
	}
	return -1
}

// appendTo returns the splices that add children after last, which does not
// exist in an empty container. Comments stay with what they followed.
func (d *Document) appendTo(container, last Value, style layout, children []string) []rawjson.Splice {
	if len(children) == 0 {
		return nil
	}
	text := style.lead + strings.Join(children, ","+style.lead)
	if !last.Exists() {
		return d.fill(container, style, text)
	}
	if !style.multiline() {
		return []rawjson.Splice{replace(last.end(), last.end(), ","+text)}
	}
	closing := container.end() - 1
	afterComments := len(strings.TrimRight(d.text.Content[:closing], whitespace))
	if d.commaBetween(last.end(), closing) >= 0 {
		return []rawjson.Splice{replace(afterComments, afterComments, text+",")}
	}
	return []rawjson.Splice{replace(last.end(), last.end(), ","), replace(afterComments, afterComments, text)}
}

// prependTo returns the splices that add a child before first.
func prependTo(container, first Value, style layout, child string) []rawjson.Splice {
	if style.multiline() {
		// Before any comment above the first child, which is about that child.
		inside := container.Index + 1
		return []rawjson.Splice{replace(inside, inside, style.lead+child+",")}
	}
	return []rawjson.Splice{replace(first.start, first.start, child+","+style.lead)}
}

// fill returns the splices that put text into an empty container.
func (d *Document) fill(container Value, style layout, text string) []rawjson.Splice {
	inside := container.Index + 1
	closing := container.end() - 1
	if !style.multiline() || d.commaBetween(inside, closing) >= 0 {
		return []rawjson.Splice{replace(inside, inside, text)}
	}
	afterComments := len(strings.TrimRight(d.text.Content[:closing], whitespace))
	return []rawjson.Splice{replace(afterComments, closing, text+d.newline()+d.indentAt(container.Index))}
}

func (d *Document) apply(splices []rawjson.Splice) {
	if len(splices) > 0 {
		d.setContent(rawjson.Apply(d.text.Content, splices))
	}
}

func replace(start, end int, text string) rawjson.Splice {
	return rawjson.Splice{Start: start, End: end, Text: text}
}
