// Package overview describes JSON that is too large to give to a model: its
// shape, its first values, and a jq filter to start from.
//
// Whatever the JSON, an overview keeps within its budget of tokens, and every
// place where it leaves something out is marked with "…".
package overview

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Overview describes one JSON value.
type Overview struct {
	root  gjson.Result
	shape *shape
}

// Of reads text, which must be one valid JSON value.
func Of(text string) Overview {
	o := Overview{root: gjson.Parse(text), shape: &shape{}}
	o.shape.add(o.root, 0)
	return o
}

// Shape returns the fields, their types and the lengths of arrays, within roughly the
// given number of tokens.
func (o Overview) Shape(tokens int) string {
	o.shape.choose(tokens)
	return "Shape (a field with no type is a string; ? is not in every item):\n" + o.shape.String()
}

// Text returns the shape and the first values, within roughly the given number of
// tokens. The shape gets the larger share, because a filter needs the fields' names.
func (o Overview) Text(tokens int) string {
	text := o.Shape(tokens*3/5) + "\nFirst values (… marks what is left out):\n"
	s := sampler{room: tokens - estimateTokens(text)}
	s.value(o.root, 0, 0)
	return text + s.text.String()
}

// Filter returns a jq filter that selects something useful from the value's largest part.
func (o Overview) Filter() string {
	const manyItems = 100
	path, value, shape := o.largestPart()
	selection := ""
	switch {
	case value.IsObject():
		selection = fmt.Sprintf("keys[:%d]", manyItems)
	case value.IsArray():
		if shape.items.most > manyItems {
			path = dotted(path) + fmt.Sprintf("[:%d]", manyItems)
		}
		if fields := shape.items.shape.identifyingFields(); len(fields) > 0 {
			selection = "map({" + strings.Join(fields, ", ") + "})"
		} else if shape.items.most <= manyItems {
			path = dotted(path) + "[0]"
		}
	}
	switch {
	case selection == "":
		return dotted(path)
	case path == "":
		return selection
	}
	return path + " | " + selection
}

func dotted(path string) string {
	if path == "" {
		return "."
	}
	return path
}

// largestPart goes down through objects for as long as one member has most of the data.
func (o Overview) largestPart() (path string, value gjson.Result, s *shape) {
	const longestPath = 120
	value = o.root
	s = o.shape
	for value.IsObject() {
		members := map[string]gjson.Result{} // Of two equal keys the last counts, as it does in jq.
		for key, member := range value.ForEach {
			if s.byName[key.Str] != nil {
				members[key.Str] = member
			}
		}
		largest := slices.IndexFunc(s.fields, func(f *field) bool { return len(members[f.name].Raw) > len(value.Raw)/3 })
		if largest < 0 {
			break
		}
		f := s.fields[largest]
		if len(path)+len(spell(f.name)) > longestPath {
			break
		}
		path += "." + spell(f.name)
		value = members[f.name]
		s = &f.shape
	}
	if value.IsArray() && s.items == nil { // It lies deeper than shapes go.
		value = gjson.Result{}
	}
	return path, value, s
}

// identifyingFields returns up to two fields that tell one item from another.
func (s *shape) identifyingFields() []string {
	isNotNull := func(name string) bool { return name != "null" }
	if s.items != nil || slices.ContainsFunc(s.scalars, isNotNull) { // jq cannot take a field of these items.
		return nil
	}
	var chosen []string
	for _, names := range []string{"number key id sha", "title name summary path"} {
		for name := range strings.FieldsSeq(names) {
			if s.byName[name] != nil {
				chosen = append(chosen, name)
				break
			}
		}
	}
	if len(chosen) == 0 && len(s.fields) > 0 && len(s.fields[0].name) <= longestName {
		return []string{spell(s.fields[0].name)}
	}
	return chosen
}

// spell writes a key as jq takes it after a dot.
func spell(key string) string {
	isPlain := func(r rune) bool { return r == '_' || r < utf8.RuneSelf && classOf(r) != punctuation }
	startsWell := key != "" && classOf(rune(key[0])) != digit
	if startsWell && !strings.ContainsFunc(key, func(r rune) bool { return !isPlain(r) }) {
		return key
	}
	return rawjson.Quote(key)
}
