package schema

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Redactor takes a server's secrets out of its schemas.
type Redactor struct {
	// Strict takes every secret out of text. InProse may spare one that is also an ordinary word.
	Strict, InProse func(string) string
	// NamesSecret reports whether the value under a key is likely to be a secret.
	NamesSecret func(key string) bool
}

// Redact returns a schema with secrets taken out of its prose, and without the
// defaults, examples and single choices that hold one. Names stay, since calls
// depend on them, and so do the other choices of an enum.
func (r Redactor) Redact(text string) string { return r.redact(text, 0) }

// redact takes secrets out of a schema, or out of a list of schemas.
func (r Redactor) redact(text string, depth int) string {
	switch {
	case text == "" || r.Strict(text) == text:
		return text
	case depth > 2*maxDepth:
		return "{}"
	case text[0] == '[':
		list := rawjson.Elements(text)
		for i := range list {
			list[i] = r.redact(list[i], depth+1)
		}
		return rawjson.Array(list)
	}
	var kept rawjson.Object
	for _, m := range rawjson.ParseObject(text) {
		switch s := shapes[m.Key]; {
		case m.Key == "type", m.Key == "$ref", s == nameList, s == nameListMap:
		case m.Key == "description", m.Key == "title":
			m.Value = rawjson.Quote(r.InProse(gjson.Parse(m.Value).Str))
		case s == aSchema, s == schemaList:
			m.Value = r.redact(m.Value, depth+1)
		case s == schemaMap:
			m.Value = r.redactNamed(m.Value, depth+1)
		case m.Key == "enum":
			m.Value = rawjson.Array(slices.DeleteFunc(rawjson.Elements(m.Value), func(value string) bool { return r.InProse(value) != value }))
		case m.Key == "const" && r.InProse(m.Value) == m.Value:
		case r.Strict(m.Value) != m.Value:
			continue
		}
		kept = append(kept, m)
	}
	return kept.String()
}

func (r Redactor) redactNamed(text string, depth int) string {
	named := rawjson.ParseObject(text)
	for i, m := range named {
		within := r
		if r.NamesSecret(m.Key) {
			within.InProse = r.Strict
		}
		named[i].Value = within.redact(m.Value, depth)
	}
	return named.String()
}
