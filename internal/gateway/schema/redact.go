package schema

import "github.com/tidwall/gjson"

// Redact returns a tool's definition, or a schema, with secrets taken out of
// its prose, and without the defaults and choices that hold one. Names stay,
// since calls depend on them.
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
	case !isObject(text):
		return text
	}
	var kept object
	for _, m := range parse(text) {
		switch isValue := m.key == "default" || m.key == "examples" || m.key == "enum" || m.key == "const"; {
		case isValue && redact(m.value) != m.value:
		case (m.key == "description" || m.key == "title") && m.value[0] == '"':
			kept = append(kept, member{m.key, quote(redact(gjson.Parse(m.value).Str))})
		default:
			kept = append(kept, member{m.key, redactAt(m.value, redact, depth+1)})
		}
	}
	return kept.String()
}
