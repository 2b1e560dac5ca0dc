package result

import (
	"bytes"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// ForModel returns a result whose content has all that a model should get. The
// structured content is added as text, unless the content has that data already,
// and each image gets the type and the encoding that providers insist on.
func ForModel(raw []byte) []byte { return complete(raw, false) }

// ForFilter is [ForModel] for a result that a filter reads. Structured content that is added is added whole.
func ForFilter(raw []byte) []byte { return complete(asList(raw), true) }

func complete(raw []byte, forFilter bool) []byte {
	// Searching for the rare end of a word is many times quicker than walking the JSON.
	if !bytes.Contains(raw, []byte(`Content"`)) && !bytes.Contains(raw, []byte(`mage"`)) {
		return raw
	}
	r := read(raw)
	blocks := r.blocks()
	missing := missingData(r.structured, blocks)
	hasJSON := sync.OnceValue(func() bool { return findJSON(blocks).document != nil })
	switch {
	case forFilter && missing != "" && !hasJSON():
		missing = r.structured.Raw
	case missing != "" && hasJSON():
		missing = structuredLabel + missing
	}
	changed := missing != ""
	var items []string
	for _, b := range blocks {
		item := b.whole.Raw
		if b.kind == "image" {
			item = b.repairedImage()
			changed = changed || item != b.whole.Raw
		}
		if missing == "" || !b.isBlank() {
			items = append(items, item)
		}
	}
	if !changed {
		return raw
	}
	if missing != "" {
		items = append(items, textBlock(missing))
	}
	return r.withContent(raw, items)
}

// withResourceLabels puts a text with its URI before the text of each embedded resource.
// The URI would be lost wherever the resource becomes plain text.
func withResourceLabels(raw []byte) []byte {
	if !bytes.Contains(raw, []byte(`"uri"`)) {
		return raw
	}
	var edits []rawjson.Splice
	for _, b := range read(raw).blocks() {
		if b.isTextResource() {
			edits = append(edits, rawjson.Replace(b.whole, textBlock(b.label())+","+b.whole.Raw))
		}
	}
	return apply(raw, edits)
}

// WithText returns the result with one more text at the end of its content.
func WithText(raw []byte, text string) []byte {
	r := read(raw)
	return r.withContent(raw, append(rawjson.Elements(r.content.Raw), textBlock(text)))
}

func (r result) withContent(raw []byte, items []string) []byte {
	if r.content.Exists() {
		return apply(raw, []rawjson.Splice{rawjson.Replace(r.content, rawjson.Array(items))})
	}
	return rawjson.ParseObject(rawjson.String(raw)).With("content", rawjson.Array(items)).Bytes()
}

// Links returns the URIs of the resources that a result links to.
func Links(raw []byte) (uris []string) {
	if !bytes.Contains(raw, []byte(`_link"`)) {
		return nil
	}
	for _, b := range read(raw).blocks() {
		if b.kind == "resource_link" && b.uri != "" {
			uris = append(uris, b.uri)
		}
	}
	return uris
}

// WithObjectContent returns a result whose structured content is an object or
// absent, as the revisions before 2026-07-28 demand. Another value is put under
// "result", as the Python SDK does.
func WithObjectContent(raw []byte) []byte {
	if !bytes.Contains(raw, []byte(`Content"`)) {
		return raw
	}
	r := read(raw)
	if !r.structured.Exists() || r.structured.IsObject() {
		return raw
	}
	return apply(raw, []rawjson.Splice{rawjson.Replace(r.structured, `{"result":`+r.structured.Raw+`}`)})
}
