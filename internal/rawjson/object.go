package rawjson

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An Object is a JSON object that keeps its members' order and their values' bytes.
type Object []Member

// A Member is a key, and its value as JSON text.
type Member struct{ Key, Value string }

// ParseObject reads a JSON object. Any other value gives an empty one.
func ParseObject(text string) Object {
	var o Object
	if value := gjson.Parse(text); value.IsObject() {
		for key, value := range value.ForEach {
			o = append(o, Member{key.Str, value.Raw})
		}
	}
	return o
}

// Get returns the JSON text under key, or "". Of two equal keys the last
// counts, as it does in JavaScript.
func (o Object) Get(key string) string {
	for _, m := range slices.Backward(o) {
		if m.Key == key {
			return m.Value
		}
	}
	return ""
}

// Set replaces the value under key, or adds it at the end.
func (o *Object) Set(key, value string) {
	for i, m := range slices.Backward(*o) {
		if m.Key == key {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Member{key, value})
}

// With returns a copy of o with one more member.
func (o Object) With(key, value string) Object {
	return append(slices.Clip(o), Member{key, value})
}

// Take removes key, and returns what [Object.Get] would have.
func (o *Object) Take(key string) string {
	value := o.Get(key)
	*o = slices.DeleteFunc(*o, func(m Member) bool { return m.Key == key })
	return value
}

// Bytes returns the object as compact JSON.
func (o Object) Bytes() []byte {
	size := len("{}")
	for _, m := range o {
		size += len(m.Key) + len(m.Value) + len(`"":,`)
	}
	text := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, Quote(m.Key)...), ':'), m.Value...)
	}
	return append(text, '}')
}

func (o Object) String() string { return String(o.Bytes()) }

// Elements returns the JSON text of each element of an array. Any other value has none.
func Elements(text string) []string {
	var list []string
	if value := gjson.Parse(text); value.IsArray() {
		for _, element := range value.ForEach {
			list = append(list, element.Raw)
		}
	}
	return list
}

// Array returns the array of elements, each of which is JSON text.
func Array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

// IsObject reports whether compact JSON text is an object.
func IsObject(text string) bool { return strings.HasPrefix(text, "{") }
