package result

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// ForModel returns a result whose content has all that a model should get. The
// structured content is added as text, unless the content has that data already,
// and each image gets the type and the encoding that providers insist on.
func ForModel(raw []byte) []byte {
	// Searching for the rare end of a word is many times quicker than walking the JSON.
	if !bytes.Contains(raw, []byte(`Content"`)) && !bytes.Contains(raw, []byte(`mage"`)) {
		return raw
	}
	r := read(raw)
	blocks := r.blocks()
	missing := missingData(r.structured, blocks)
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
		// Bare JSON would be read together with the JSON in the texts, and a filter would
		// get a shape that the server never sent. Large data has to stay filterable.
		if len(missing) <= defaultSmallBytes && findJSON(blocks).document != nil {
			missing = "The structured content also has: " + missing
		}
		items = append(items, textBlock(missing))
	}
	return r.withContent(raw, items)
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

// longMember is the size from which a member of the structured content is not
// given again if the content has it. A shorter one stays, for the sake of its key.
const longMember = 200

// missingData returns, as JSON, what the blocks lack of the structured content, or "".
func missingData(structured gjson.Result, blocks []block) string {
	if structured.Type == gjson.Null || slices.ContainsFunc(blocks, func(b block) bool { return b.repeatsExactly(structured) }) {
		return ""
	}
	shown := shownIn(blocks)
	if shown.has(structured, 0) {
		return ""
	}
	compact := structured.Get("@ugly").Raw
	if !structured.IsObject() {
		return compact
	}
	members := slices.DeleteFunc(rawjson.ParseObject(compact), func(m rawjson.Member) bool {
		return len(m.Value) >= longMember && shown.has(gjson.Parse(m.Value), 0)
	})
	if len(members) == 0 && len(shown) > 0 {
		return ""
	}
	return members.String()
}

// repeatsExactly reports whether the block's text is the structured content, or the
// value of its only member. This fast path saves decoding most results.
func (b block) repeatsExactly(structured gjson.Result) bool {
	if !b.hasText() {
		return false
	}
	if b.text.Str == structured.Raw {
		return true
	}
	if gjson.Valid(b.text.Str) && gjson.Get(b.text.Str, "@ugly").Raw == structured.Get("@ugly").Raw {
		return true
	}
	members := rawjson.ParseObject(structured.Raw)
	return len(members) == 1 && members[0].Value == b.text.Raw
}

// A valueSet has JSON values, each in its canonical form.
type valueSet map[string]bool

// shownIn returns the values that blocks show: each block itself, its text or
// data as a string, and the JSON that its text is or has between other words.
func shownIn(blocks []block) valueSet {
	shown := valueSet{}
	var texts []string
	for _, b := range blocks {
		if b.isBlank() {
			continue
		}
		text := strings.TrimSpace(b.text.Str)
		values := []string{b.whole.Raw, b.data.Raw, b.text.Raw, text}
		for _, brackets := range []string{"{}", "[]"} {
			start := strings.IndexByte(text, brackets[0])
			end := strings.LastIndexByte(text, brackets[1])
			embedded := start >= 0 && start < end && end-start+1 < len(text)
			if embedded {
				values = append(values, text[start:end+1])
			}
		}
		for _, value := range values {
			shown[canonical(value)] = true
		}
		texts = append(texts, b.text.Str)
	}
	if len(texts) > 1 {
		shown[canonical(rawjson.Quote(strings.Join(texts, "\n")))] = true
	}
	delete(shown, "")
	return shown
}

// has reports whether the set has the value. It looks through the wrappers that SDKs
// add: an object with one member, and a list whose elements each became a block.
func (s valueSet) has(value gjson.Result, depth int) bool {
	if s[canonical(value.Raw)] {
		return true
	}
	if value.Type != gjson.JSON || depth > 1 {
		return false
	}
	count := 0
	for key, part := range value.ForEach {
		count++
		// The key of a number or a boolean is what gives it meaning, unless it is an SDK's own.
		keyMatters := key.Str != "result" && (part.Type == gjson.Number || part.IsBool())
		isWrapper := !value.IsObject() || count == 1 && !keyMatters
		if !isWrapper || !s.has(part, depth+1) {
			return false
		}
	}
	return count > 0
}

// canonical returns a form that is equal for equal JSON values, or "" if text is not
// JSON.
func canonical(text string) string {
	var value any
	if json.Unmarshal(rawjson.Bytes(text), &value) != nil {
		return ""
	}
	if text, ok := value.(string); ok {
		return `"` + strings.TrimSpace(text)
	}
	encoded, _ := json.Marshal(value) // What was decoded can be encoded.
	// Two long ids can be equal as floats, so their digits are compared as well.
	const exactDigits = 15
	var long []string
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if len(digits) > exactDigits {
			long = append(long, digits)
		}
	}
	slices.Sort(long)
	return rawjson.String(encoded) + strings.Join(long, " ")
}
