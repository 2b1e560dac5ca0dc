package rawjson

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Members is ForEach for an object whose strings may be megabytes long. gjson
// unescapes byte by byte, which would be the largest cost of such a call.
func Members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		at := len("{")
		next := func() gjson.Result {
			start := len(object.Raw) - len(strings.TrimLeft(object.Raw[at:], " \t\r\n:,"))
			if at = ValueEnd(object.Raw, start); at < 0 {
				return gjson.Result{}
			}
			value := parse(object.Raw[start:at])
			value.Index = object.Index + start
			return value
		}
		for object.IsObject() {
			if key := next(); !key.Exists() || !yield(key.Str, next()) {
				return
			}
		}
	}
}

// parse is gjson.Parse, but copies what lies between a string's escapes in one go.
func parse(raw string) gjson.Result {
	const escapes, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if raw[0] != '"' {
		return gjson.Parse(raw)
	}
	var text strings.Builder
	for rest := raw[1 : len(raw)-1]; ; {
		plain, after, escaped := strings.Cut(rest, `\`)
		if !escaped && text.Len() == 0 {
			return gjson.Result{Type: gjson.String, Raw: raw, Str: plain}
		}
		text.Grow(len(rest))
		if text.WriteString(plain); !escaped {
			return gjson.Result{Type: gjson.String, Raw: raw, Str: text.String()}
		}
		kind := strings.IndexByte(escapes, after[0])
		if kind < 0 {
			return gjson.Parse(raw)
		}
		text.WriteByte(meanings[kind])
		rest = after[1:]
	}
}
