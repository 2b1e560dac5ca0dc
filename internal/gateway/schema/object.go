package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// An object is a JSON object that keeps its members' order and their values' bytes.
type object []member

type member struct{ key, value string }

// parse reads a JSON object; any other value gives an empty one.
func parse(text string) object {
	var o object
	if value := gjson.Parse(text); value.IsObject() {
		for key, value := range value.ForEach {
			o = append(o, member{key.Str, value.Raw})
		}
	}
	return o
}

// get returns the JSON text under key, or "".
func (o object) get(key string) string {
	for _, m := range slices.Backward(o) {
		if m.key == key {
			return m.value
		}
	}
	return ""
}

func (o *object) set(key, value string) {
	for i, m := range slices.Backward(*o) {
		if m.key == key {
			(*o)[i].value = value
			return
		}
	}
	*o = append(*o, member{key, value})
}

// take removes key and returns what get would have.
func (o *object) take(key string) string {
	value := o.get(key)
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.key == key })
	return value
}

func (o object) String() string {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = jsonfile.Quote(m.key) + ":" + m.value
	}
	return "{" + strings.Join(members, ",") + "}"
}

// elements returns the JSON text of each element of an array; any other value has none.
func elements(text string) []string {
	var list []string
	if value := gjson.Parse(text); value.IsArray() {
		for _, element := range value.ForEach {
			list = append(list, element.Raw)
		}
	}
	return list
}

func array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func isObject(text string) bool { return strings.HasPrefix(text, "{") }
