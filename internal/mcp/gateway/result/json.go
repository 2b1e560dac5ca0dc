package result

// This file finds the JSON in a result's texts, and makes it smaller.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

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

// parseDocument returns nil unless the text has nothing but objects and arrays.
// A row of numbers or of quoted words is more likely plain text.
func parseDocument(text string) document {
	text = jq.TrimBOM(text)
	var values document
	for decoder := newDecoder(text); ; {
		if kind := decoder.PeekKind(); kind != '{' && kind != '[' && kind != 0 {
			return nil
		}
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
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

// A jsonRun is a row of blocks that hold JSON. Servers often put a sentence before or after it.
type jsonRun struct {
	start, end int
	bytes      int
	document   document
}

// largestJSON returns the run with the most JSON. Its document is nil if there is none.
func largestJSON(blocks []block) jsonRun {
	var largest, run jsonRun
	for i, b := range blocks {
		values := parseDocument(b.text.Str)
		if values == nil {
			run = jsonRun{start: i + 1}
			continue
		}
		run.end = i + 1
		run.bytes += len(b.text.Str)
		run.document = append(run.document, values...)
		if run.bytes > largest.bytes {
			largest = run
		}
	}
	return largest
}

func (r jsonRun) text(blocks []block) string { return joinTexts(blocks[r.start:r.end]) }

// otherText returns the texts outside the run, which the model gets as they are.
func (r jsonRun) otherText(blocks []block) string {
	return joinTexts(blocks[:r.start]) + joinTexts(blocks[r.end:])
}

// condense replaces the JSON in the blocks with its compact form, or else with an
// overview. It returns nil if that would not do, and the text must be cut instead.
func (g *Guard) condense(blocks []block, reader *Reader) *replacement {
	run := largestJSON(blocks)
	others := run.otherText(blocks)
	if run.document == nil || len(others) > run.bytes || !g.isSmall(others) {
		return nil
	}
	compact := run.document.compact()
	fits := g.isSmall(compact + others)
	tokens := min(overviewTokens, (g.smallBytes()-len(others))/bytesPerToken)
	if !fits && tokens < minOverviewTokens {
		return nil
	}
	original := run.text(blocks)
	path, err := g.keep(original, reader)
	if err != nil {
		return nil // An overview of something that cannot be read back would be a loss.
	}
	if fits {
		note := "\n\n[This is all of the JSON, without its indentation.] For the original text: " + reader.call(query{ID: idOf(path)})
		return &replacement{run.start, run.end, compact + note}
	}

	view := run.document.overview()
	text := fmt.Sprintf("[This is only an overview of %d bytes of JSON.]\n%s\n\nThe whole text is in %s\n", len(original), view.Text(tokens), path)
	if !reader.direct {
		text += `If you know a result's shape, CallTool also takes "jq" beside "arguments". `
	}
	text += `Get what you need from this result with "jq", "search" (a text) or "offset" and "limit" (bytes): `
	return &replacement{run.start, run.end, text + reader.call(query{ID: idOf(path), Filter: view.Filter()})}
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
