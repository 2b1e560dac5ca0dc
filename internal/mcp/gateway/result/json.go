package result

// This file finds the JSON in a result's texts, and makes it smaller.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/overview"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const (
	// overviewTokens, with the notes around the overview, stays under 1,500.
	overviewTokens = 1200
	// bytesPerToken is the most that the overview's estimate takes for one token.
	bytesPerToken = 4
	// minOverviewTokens is the room below which an overview would say nothing.
	minOverviewTokens = 150
)

// A document is the JSON in a text: one value, or several in a row, as in JSON
// Lines or where a server has made a block of each item of a list.
type document []string

func newDecoder(text string) *jsontext.Decoder {
	// The decoder reads a bytes.Buffer in place.
	return jsontext.NewDecoder(bytes.NewBuffer(rawjson.Bytes(text)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// parseDocument returns nil unless the text has nothing but objects and arrays, and perhaps nulls among them.
// A row of numbers or of quoted words is more likely plain text.
func parseDocument(text string) document {
	text = jq.TrimBOM(text)
	var values document
	for decoder := newDecoder(text); ; {
		if kind := decoder.PeekKind(); kind != '{' && kind != '[' && kind != 'n' && kind != 0 {
			return nil
		}
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) && slices.ContainsFunc(values, func(value string) bool { return value != "null" }) {
			return values
		}
		if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		values = append(values, text[end-len(value):end])
	}
}

// compact has each value on one line. Numbers, strings and the order of keys are unchanged.
func (d document) compact() string {
	lines := make([]string, len(d))
	for i, value := range d {
		lines[i] = gjson.Get(value, "@ugly").Raw
	}
	return strings.Join(lines, "\n")
}

// overview describes the document as a filter gets it.
func (d document) overview() overview.Overview {
	if len(d) == 1 {
		return overview.Of(d[0])
	}
	return overview.Of(rawjson.Array(d))
}

// A jsonPart is the JSON in a result's blocks. Servers often put sentences around
// it, or between its blocks. A filter gets all of the JSON, and none of the sentences.
type jsonPart struct {
	// start and end enclose the blocks from the first with JSON to the last.
	start, end int
	document   document // nil if there is no JSON
	// text is the JSON as the server sent it. between has the other texts from start
	// to end, each labelled with its position. before and after have the texts outside that range.
	text, before, between, after string
}

func findJSON(blocks []block) jsonPart {
	var part jsonPart
	var jsonBlocks []block
	var between strings.Builder
	for i, b := range blocks {
		values := parseDocument(b.text.Str)
		if values == nil && startOfJSON().MatchString(b.text.Str) {
			return jsonPart{} // A filter that skipped a damaged record would give a wrong answer.
		}
		if values == nil {
			continue
		}
		if part.document == nil {
			part.start = i
		} else if sentences := joinTexts(blocks[part.end:i]); sentences != "" {
			fmt.Fprintf(&between, "[Before the JSON value at index %d:] %s\n", len(part.document), sentences)
		}
		part.end = i + 1
		part.document = append(part.document, values...)
		jsonBlocks = append(jsonBlocks, b)
	}
	part.text = joinTexts(jsonBlocks)
	part.between = between.String()
	part.before = joinTexts(blocks[:part.start])
	part.after = joinTexts(blocks[part.end:])
	return part
}

// startOfJSON tells a damaged value, such as one that is cut short or has NaN in it, from a sentence such as "[3 results omitted]".
var startOfJSON = sync.OnceValue(func() *regexp.Regexp {
	const scalar = `(-?\d[\d.]*([eE][+-]?\d+)?|true|false|null|NaN|-?Infinity)`
	return regexp.MustCompile(`^[\s\x{feff}]*(\{\s*(["'}]|\w+\s*:|$)|\[[\s\[]*([{"]|$|` + scalar + `\s*(,|\]?\s*$)))`)
})

// otherText returns the texts that are not JSON, which the model gets as they are.
func (p jsonPart) otherText() string {
	if p.before == "" || p.between+p.after == "" {
		return p.before + p.between + p.after
	}
	return p.before + "\n" + p.between + p.after
}

// replaceWith puts text in the place of the JSON, and keeps the sentences between its blocks.
func (p jsonPart) replaceWith(text string) *replacement {
	if p.between != "" { // A sentence may end in lines that look like a filter's output.
		text = p.between + "[End of the sentences. From the JSON:]\n" + text
	}
	return &replacement{p.start, p.end, text}
}

// withShortSentences returns the part with all the result's sentences shortened into one text before it, if they are long.
func (g *Guard) withShortSentences(ctx context.Context, part jsonPart, blocks []block, reader *Reader) jsonPart {
	sentences := part.otherText()
	if g.isSmall(sentences) {
		return part
	}
	part.start = slices.IndexFunc(blocks, block.hasText)
	part.end = len(blocks)
	part.between = g.shortenText(ctx, sentences, reader) + "\n\n"
	part.before = ""
	part.after = ""
	return part
}

// condense replaces the JSON in the blocks with its compact form, or else with an
// overview. It returns nil if that would not do, and the text must be cut instead.
func (g *Guard) condense(ctx context.Context, blocks []block, reader *Reader) *replacement {
	part := findJSON(blocks)
	others := part.otherText()
	isMostlyProse := len(others) > len(part.text) && g.isSmall(part.text)
	if part.document == nil || isMostlyProse || g.limits.BytesSet && !g.isSmall(others) {
		return nil
	}
	if !g.isSmall(others) {
		others = "" // They have limits of their own.
	}
	compact := part.document.compact()
	fits := g.isSmall(compact + others)
	tokens := min(overviewTokens, g.smallBytes()/bytesPerToken)
	if g.limits.BytesSet { // The user's own limit covers the sentences too.
		tokens = min(tokens, (g.smallBytes()-len(others))/bytesPerToken)
	}
	if !fits && tokens < minOverviewTokens {
		return nil
	}
	original := part.text
	path, err := g.keep(original, reader)
	if err != nil {
		return nil // An overview of something that cannot be read back would be a loss.
	}
	part = g.withShortSentences(ctx, part, blocks, reader)
	if fits {
		note := "\n\n[This is all of the JSON, without its indentation.] For the original text: " + reader.call(query{ID: idOf(path)})
		return part.replaceWith(compact + note)
	}

	view := part.document.overview()
	text := fmt.Sprintf("[This is only an overview of %d bytes of JSON.]\n%s\n\nThe whole text is in %s\n",
		len(original), view.Text(tokens), path)
	if !reader.direct {
		text += `If you know a result's shape, CallTool also takes "jq" beside "arguments". `
	}
	text += `Get what you need from this result with "jq", "search" (a text) or "offset" and "limit" (bytes): `
	return part.replaceWith(text + reader.call(query{ID: idOf(path), Filter: view.Filter()}))
}

// hasOnlyNulls reports whether JSON has a null, and no other value but objects and arrays.
func hasOnlyNulls(text string) bool {
	hasNull := false
	for decoder := newDecoder(text); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return hasNull && errors.Is(err, io.EOF)
		}
		container, position := decoder.StackIndex(decoder.StackDepth())
		isKey := container == '{' && position%2 == 1
		switch token.Kind() {
		case 'n':
			hasNull = true
		case '{', '}', '[', ']':
		default:
			if !isKey {
				return false
			}
		}
	}
}
