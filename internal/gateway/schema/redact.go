package schema

import (
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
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
		list := elements(text)
		for i := range list {
			list[i] = redactAt(list[i], redact, depth+1)
		}
		return array(list)
	case text[0] == '"':
		return jsonfile.Quote(redact(gjson.Parse(text).Str))
	case !isObject(text):
		return text
	}
	var kept object
	for _, m := range parse(text) {
		switch isText := m.value[0] == '"'; {
		case isName(m.key) && !isObject(m.value):
		case isText && (m.key == "description" || m.key == "title"):
			m.value = jsonfile.Quote(redact(gjson.Parse(m.value).Str))
		case !isText && !isExample(m.key):
			m.value = redactAt(m.value, redact, depth+1)
		case redact(m.value) != m.value:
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
