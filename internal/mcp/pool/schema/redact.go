package schema

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Redact returns a schema with secrets taken out of its prose, and without the
// defaults, examples and single choices that hold one. Names stay, since calls
// depend on them, and so do the other choices of an enum.
func Redact(text string, redact func(string) string) string {
	return redactAt(text, redact, 0)
}

// redactAt redacts a schema, or a list of them.
func redactAt(text string, redact func(string) string, depth int) string {
	switch {
	case text == "" || redact(text) == text:
		return text
	case depth > 2*maxDepth:
		return "{}"
	case text[0] == '[':
		list := rawjson.Elements(text)
		for i := range list {
			list[i] = redactAt(list[i], redact, depth+1)
		}
		return rawjson.Array(list)
	}
	holdsSecret := func(value string) bool { return redact(value) != value }
	var kept rawjson.Object
	for _, m := range rawjson.ParseObject(text) {
		switch s := shapes[m.Key]; {
		case m.Key == "type", m.Key == "$ref", s == nameList, s == nameListMap:
		case m.Key == "description", m.Key == "title":
			m.Value = rawjson.Quote(redact(gjson.Parse(m.Value).Str))
		case s == aSchema, s == schemaList:
			m.Value = redactAt(m.Value, redact, depth+1)
		case s == schemaMap:
			named := rawjson.ParseObject(m.Value)
			for i := range named {
				named[i].Value = redactAt(named[i].Value, redact, depth+1)
			}
			m.Value = named.String()
		case s == aList:
			m.Value = rawjson.Array(slices.DeleteFunc(rawjson.Elements(m.Value), holdsSecret))
		case holdsSecret(m.Value):
			continue
		}
		kept = append(kept, m)
	}
	return kept.String()
}
