package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A block is one item of a result's content. An embedded resource has the
// fields of its resource.
type block struct {
	whole               gjson.Result
	kind                string
	text, data          gjson.Result // data is base64
	uri, name, mimeType string
}

func (r result) blocks() []block {
	if !r.content.IsArray() {
		return nil
	}
	var blocks []block
	for _, item := range r.content.ForEach {
		b := block{whole: item}
		b.read(item)
		blocks = append(blocks, b)
	}
	return blocks
}

func (b *block) read(object gjson.Result) {
	for key, value := range rawjson.Members(object) {
		switch key {
		case "type":
			b.kind = value.Str
		case "text":
			b.text = value
		case "data", "blob":
			b.data = value
		case "uri":
			b.uri = value.Str
		case "name":
			b.name = value.Str
		case "mimeType":
			b.mimeType = value.Str
		case "resource":
			if object.Index == b.whole.Index {
				b.read(value)
			}
		}
	}
}

func (b block) hasText() bool { return b.text.Type == gjson.String }

func (b block) isBlank() bool { return b.hasText() && strings.TrimSpace(b.text.Str) == "" }

func (b block) isTextResource() bool { return b.hasText() && b.uri != "" }

func (b block) label() string { return "[resource: " + b.uri + "]" }

// hasSeveralResources reports whether texts need their URIs to be told apart.
func hasSeveralResources(blocks []block) bool {
	first := slices.IndexFunc(blocks, block.isTextResource)
	return first >= 0 && slices.ContainsFunc(blocks[first+1:], block.isTextResource)
}

// describe says what a block without text is.
func (b block) describe() string {
	facts := []string{b.name, b.uri, b.mimeType}
	if b.data.Str != "" {
		facts = append(facts, fmt.Sprintf("%d bytes", len(strings.TrimRight(b.data.Str, "="))*3/4))
	}
	kind := cmp.Or(strings.ReplaceAll(b.kind, "_", " "), "unknown content")
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return strings.TrimSuffix(kind+": "+strings.Join(facts, ", "), ": ")
}

// Text returns a whole result for a person to read: its texts, a line for each
// block that is none, or else its structured content.
func Text(raw []byte) string {
	r := read(raw)
	blocks := r.blocks()
	needsLabels := hasSeveralResources(blocks)
	var lines []string
	for _, b := range blocks {
		if needsLabels && b.isTextResource() {
			lines = append(lines, b.label())
		}
		if b.hasText() {
			lines = append(lines, b.text.Str)
		} else {
			lines = append(lines, "["+b.describe()+"]")
		}
	}
	if len(lines) == 0 {
		return r.structured.Raw
	}
	return strings.Join(lines, "\n")
}

// FromResource turns the result of resources/read into that of a tool call.
func FromResource(raw []byte) []byte {
	contents := result{content: gjson.Get(rawjson.String(raw), "contents")}.blocks()
	needsLabels := hasSeveralResources(contents)
	var blocks []string
	for _, b := range contents {
		if needsLabels && b.isTextResource() {
			blocks = append(blocks, textBlock(b.label()))
		}
		if b.hasText() {
			blocks = append(blocks, b.asText())
		} else {
			blocks = append(blocks, cmp.Or(b.asPicture(), `{"type":"resource","resource":`+b.whole.Raw+`}`))
		}
	}
	return []byte(`{"content":` + rawjson.Array(blocks) + `}`)
}

// FromPrompt turns the result of prompts/get into that of a tool call. Unless all
// the messages are the user's, a line names each speaker.
func FromPrompt(raw []byte) []byte {
	messages := gjson.Get(rawjson.String(raw), "messages").Array()
	dialogue := slices.ContainsFunc(messages, func(m gjson.Result) bool { return m.Get("role").Str == "assistant" })
	var blocks []string
	speaker := ""
	for _, message := range messages {
		if role := message.Get("role").Str; dialogue && role != speaker {
			blocks = append(blocks, textBlock("["+role+"]"))
			speaker = role
		}
		for _, content := range message.Get("content").Array() {
			blocks = append(blocks, content.Raw)
		}
	}
	return []byte(`{"content":` + rawjson.Array(blocks) + `}`)
}

func (b block) asText() string { return `{"type":"text","text":` + b.text.Raw + `}` }
