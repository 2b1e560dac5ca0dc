package jsonfile

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Delete removes the key at path, however often it is repeated, and reports
// whether it was there. Comments around it stay, and so does its object.
func (d *Document) Delete(path ...string) bool {
	parent := path[:len(path)-1]
	key := path[len(path)-1]
	object := d.Get(parent...)
	return object.IsObject() && d.RemoveFunc(object, func(member Value) bool { return member.Key == key })
}

// RemoveFunc removes each member of an object, or item of an array, for which unwanted
// is true, and reports whether it removed any.
func (d *Document) RemoveFunc(container Value, unwanted func(Value) bool) bool {
	children := append(container.Items(), slices.Collect(container.Written())...)
	closing := container.end() - 1
	var cuts []rawjson.Splice
	kept := 0
	lastKeptComma := -1
	lastComma := -1
	for i, child := range children {
		next := closing
		if i+1 < len(children) {
			next = children[i+1].start
		}
		lastComma = d.commaBetween(child.end(), next)
		if unwanted(child) {
			cuts = append(cuts, d.cut(child, lastComma, kept == 0)...)
		} else {
			kept++
			lastKeptComma = lastComma
		}
	}
	if len(cuts) == 0 {
		return false
	}
	// The child that is last now loses its comma, unless the container had a trailing comma before.
	if lastComma < 0 && lastKeptComma >= 0 {
		cuts = append(cuts, rawjson.Splice{Start: lastKeptComma, End: lastKeptComma + 1})
	}
	inside := container.Index + 1
	isStrict := d.text.Content[inside:closing] == d.strict[inside:closing]
	if kept == 0 && isStrict { // There is no comment to keep, so the container closes up.
		cuts = []rawjson.Splice{{Start: inside, End: closing}}
	}
	d.apply(cuts)
	return true
}

// cut returns the splices that remove a child, its comma and the white space around it.
// A child that is alone on its line takes the line with it. comma is -1 if the child has
// none, and leading says that no earlier child is kept.
func (d *Document) cut(child Value, comma int, leading bool) []rawjson.Splice {
	content := d.text.Content
	var cuts []rawjson.Splice
	start := child.start
	end := child.end()
	if comma >= 0 && strings.Trim(content[end:comma], " \t") == "" {
		end = comma + 1
	} else if comma >= 0 {
		cuts = append(cuts, rawjson.Splice{Start: comma, End: comma + 1})
	}
	before := strings.TrimRight(content[:start], " \t")
	after := strings.TrimLeft(content[end:], " \t")
	startsLine := strings.HasSuffix(before, "\n")
	rest, endsLine := strings.CutPrefix(strings.TrimPrefix(after, "\r"), "\n")
	switch {
	case startsLine && endsLine:
		start = len(before)
		end = len(content) - len(rest)
	case startsLine || leading:
		end = len(content) - len(after)
	default:
		start = len(before)
	}
	return append(cuts, rawjson.Splice{Start: start, End: end})
}
