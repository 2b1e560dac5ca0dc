package result

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// This file works out what a result's structured content says that its blocks do not.
// Most servers send the same data both ways, and a model should pay for it once.

// structuredLabel starts the text of structured content that stands beside other JSON.
// Bare JSON would be read together with the JSON in the texts, and a filter would get
// a shape that the server never sent.
const structuredLabel = "The structured content also has: "

// longMember is the size from which a member that repeats a block is replaced by a reference to the block.
const longMember = 200

// missingData returns, as JSON, what the blocks lack of the structured content, or "".
func missingData(structured gjson.Result, blocks []block) string {
	if structured.Type == gjson.Null || slices.ContainsFunc(blocks, func(b block) bool { return b.repeatsExactly(structured) }) {
		return ""
	}
	shown := shownIn(blocks)
	if shown.indexOf(structured.Raw) >= 0 || shown.isAll(structured.Raw) {
		return ""
	}
	compact := structured.Get("@ugly").Raw
	if !structured.IsObject() {
		return compact
	}
	members := rawjson.ParseObject(compact)
	isEmpty := len(members) == 0 && len(shown.blocks) > 0
	if isEmpty || len(members) == 1 && isWrapper(members[0]) && shown.isAll(members[0].Value) {
		return ""
	}
	for i, member := range members {
		if len(member.Value) < longMember {
			continue
		}
		if shown.isAll(member.Value) {
			members[i].Value = `"(as above)"`
		} else if index := shown.indexOf(member.Value); index >= 0 {
			members[i].Value = fmt.Sprintf(`"(as in part %d above)"`, index+1)
		}
	}
	return members.String()
}

// isWrapper reports whether the key of an object's only member adds nothing to its value.
// SDKs wrap data that way. But in {"failed": 5} or {"failed": ["a.txt"]} the key is the news.
func isWrapper(only rawjson.Member) bool {
	return only.Key == "result" || only.Key == "content"
}

// asList returns the result with its blocks made one text of JSON, if the structured content shows them to be
// the items of a list, as the Python SDK sends it. The blocks alone would give a filter an object
// for a list of one, nothing for an empty list, and a number for the string "10115".
func asList(raw []byte) []byte {
	r := read(raw)
	list := r.structured.Get("result")
	if !list.IsArray() || len(r.structured.Map()) > 1 {
		return raw
	}
	blocks := r.blocks()
	items := rawjson.Elements(list.Raw)
	isBlockOf := func(b block, item string) bool {
		value := canonical(item)
		return b.kind == "text" && (value == canonical(b.text.Str) || value == canonical(b.text.Raw))
	}
	if !slices.EqualFunc(blocks, items, isBlockOf) {
		return raw
	}
	return r.withContent(raw, []string{textBlock(list.Raw)})
}

// repeatsExactly reports whether the block's text is the structured content, or the
// value that it wraps. This fast path saves decoding most results.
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
	return len(members) == 1 && isWrapper(members[0]) && members[0].Value == b.text.Raw
}

// shownValues are the JSON values that blocks show, each in its canonical form.
type shownValues struct {
	// blocks has, for each block that is not blank, the block itself, its text or data as
	// a string, and the JSON that its text is or has between other words.
	blocks [][]string
	// joined is all the texts as one string, if there are several.
	joined string
}

func shownIn(blocks []block) shownValues {
	var shown shownValues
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
		for i, value := range values {
			values[i] = canonical(value)
		}
		shown.blocks = append(shown.blocks, slices.DeleteFunc(values, func(value string) bool { return value == "" }))
	}
	if len(shown.blocks) > 1 {
		shown.joined = canonical(rawjson.Quote(joinTexts(blocks)))
	}
	return shown
}

// indexOf returns the index of the first block that shows a value, or -1.
func (s shownValues) indexOf(value string) int {
	value = canonical(value)
	return slices.IndexFunc(s.blocks, func(values []string) bool { return slices.Contains(values, value) })
}

// isAll reports whether a value is all that the blocks show: the only block, the joined
// texts, or a list with an element for each block, in the same order.
func (s shownValues) isAll(value string) bool {
	switch {
	case len(s.blocks) == 0:
		return false
	case len(s.blocks) == 1 && s.indexOf(value) == 0:
		return true
	case !strings.HasPrefix(value, "["):
		return s.joined != "" && s.joined == canonical(value)
	}
	return slices.EqualFunc(s.blocks, rawjson.Elements(value), func(values []string, element string) bool {
		return slices.Contains(values, canonical(element))
	})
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
