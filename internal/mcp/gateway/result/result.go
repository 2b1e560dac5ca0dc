// Package result works on the result of a tool call as the raw JSON that the
// server sent.
//
// A function that has nothing to change returns its argument itself. One that
// has replaces those bytes and no others, so big integers, the order of keys
// and unknown fields survive. What is returned may share memory with the
// argument, which must be valid JSON and must not be changed afterwards.
package result

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/toon"
)

// FromText returns a result that is one text.
func FromText(text string) []byte {
	return []byte(`{"content":[` + textBlock(text) + `]}`)
}

// Error returns a result that reports a failure.
func Error(text string) []byte {
	return []byte(`{"content":[` + textBlock(text) + `],"isError":true}`)
}

func textBlock(text string) string { return `{"type":"text","text":` + rawjson.Quote(text) + `}` }

// IsError reports whether a result reports a failure.
func IsError(raw []byte) bool {
	// A search for the rare end of the key is many times quicker than a walk through the JSON.
	return bytes.Contains(raw, []byte(`Error"`)) && read(raw).isError
}

// TOON returns the result with each text that is a JSON object or array
// encoded as TOON, where that is shorter than the compact JSON.
// A failure stays as it is.
func TOON(raw []byte) []byte {
	r := read(raw)
	if r.isError {
		return raw
	}
	var edits []rawjson.Splice
	for _, b := range r.blocks() {
		text := strings.TrimSpace(b.text.Str)
		if b.kind != "text" || !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
			continue
		}
		short, ok := toon.Shorten(rawjson.Bytes(text))
		// An empty object is empty in TOON, which would read as no answer.
		if ok && len(short) > 0 && len(short) < len(document{text}.compact()) {
			edits = append(edits, rawjson.Replace(b.text, rawjson.Quote(rawjson.String(short))))
		}
	}
	return apply(raw, edits)
}

// A result has the members of a raw result that matter here. Of two equal keys
// the last counts, as it does for whoever reads the result next.
type result struct {
	content, structured gjson.Result
	isError             bool
}

func read(raw []byte) result {
	var r result
	for key, value := range gjson.Parse(rawjson.String(raw)).ForEach {
		switch key.Str {
		case "content":
			r.content = value
		case "structuredContent":
			r.structured = value
		case "isError":
			r.isError = value.Type == gjson.True
		}
	}
	return r
}

func apply(raw []byte, splices []rawjson.Splice) []byte {
	return rawjson.Bytes(rawjson.Apply(rawjson.String(raw), splices))
}
