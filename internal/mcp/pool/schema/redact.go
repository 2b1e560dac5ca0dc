package schema

import (
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Redact returns a tool's definition, or a schema, with secrets taken out of
// its prose, and without the defaults, choices and other texts that hold one.
// Names stay, since calls depend on them.
func Redact(text string, redact func(string) string) string {
	return redactAt(text, redact, 0)
}

func redactAt(text string, redact func(string) string, depth int) string {
	switch {
	case text == "" || redact(text) == text:
		return text
	case depth > maxDepth:
		return "{}"
	case text[0] == '[':
		list := rawjson.Elements(text)
		for i := range list {
			list[i] = redactAt(list[i], redact, depth+1)
		}
		return rawjson.Array(list)
	case text[0] == '"':
		return rawjson.Quote(redact(gjson.Parse(text).Str))
	case !rawjson.IsObject(text):
		return text
	}
	var kept rawjson.Object
	for _, m := range rawjson.ParseObject(text) {
		switch isText := m.Value[0] == '"'; {
		case isName(m.Key) && !rawjson.IsObject(m.Value):
		case isText && (m.Key == "description" || m.Key == "title"):
			m.Value = rawjson.Quote(redact(gjson.Parse(m.Value).Str))
		case !isText && !isExample(m.Key):
			m.Value = redactAt(m.Value, redact, depth+1)
		case redact(m.Value) != m.Value:
			continue
		}
		kept = append(kept, m)
	}
	return kept.String()
}

func isName(key string) bool {
	return key == "name" || key == "type" || key == "required" || key == "$ref"
}

func isExample(key string) bool {
	return key == "default" || key == "examples" || key == "enum" || key == "const"
}
