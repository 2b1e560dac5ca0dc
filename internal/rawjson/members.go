package rawjson

import (
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Members is ForEach for an object whose strings may be megabytes long. gjson
// unescapes byte by byte, which would be the largest cost of such a call. It
// stops at anything that is not valid JSON.
func Members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		_ = scan(Bytes(object.Raw), func(key, raw []byte, offset int) bool {
			value := parse(String(raw))
			value.Index = object.Index + offset
			return yield(parse(String(key)).Str, value)
		})
	}
}

// parse is gjson.Parse for a valid value.
func parse(raw string) gjson.Result {
	switch {
	case raw[0] != '"':
		return gjson.Parse(raw)
	case !strings.Contains(raw, `\`):
		return gjson.Result{Type: gjson.String, Raw: raw, Str: raw[1 : len(raw)-1]}
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw) // What is not UTF-8 is replaced.
	return gjson.Result{Type: gjson.String, Raw: raw, Str: String(text)}
}
