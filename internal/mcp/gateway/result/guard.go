package result

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Guard keeps one result from filling a model's context. What it takes out
// goes into a private file that the result names. It is safe for concurrent use.
type Guard struct {
	limits config.Guard
	spills *spills
}

// NewGuard returns a guard, and clears away the files that have had their time.
func NewGuard(dirs pi.Dirs, limits config.Guard) *Guard {
	g := &Guard{limits: limits, spills: &spills{folder: dirs.Own("results").Path}}
	g.spills.sweep()
	return g
}

// Apply returns the result with its texts, taken together, cut to the limits.
// Images stay. So does structured content, unless it is over the limit itself:
// some clients show it to the model in the text's place.
func (g *Guard) Apply(raw []byte) []byte {
	if g.plainlyFits(raw) {
		return raw
	}
	r := read(raw)
	if len(r.structured.Raw) <= g.limits.MaxBytes {
		return g.cutTexts(raw)
	}
	notice := "The structured content " + g.save(rawjson.Bytes(r.structured.Raw), ".json")
	members := rawjson.ParseObject(rawjson.String(raw))
	members.Take("structuredContent")
	return WithText(g.cutTexts(members.Bytes()), notice)
}

func (g *Guard) cutTexts(raw []byte) []byte {
	blocks := read(raw).blocks()
	last, text := g.cut(blocks)
	if last == len(blocks) {
		return raw
	}
	edits := []rawjson.Splice{rawjson.Replace(blocks[last].text, rawjson.Quote(text))}
	for i := last + 1; i < len(blocks); i++ {
		if blocks[i].hasText() {
			edits = append(edits, rawjson.Splice{Start: rawjson.End(blocks[i-1].whole), End: rawjson.End(blocks[i].whole)}) // with its comma
		}
	}
	return apply(raw, edits)
}

// Content returns a result's content as Pi gives it to a model: a JSON list of
// nothing but texts and pictures, cut as by [Guard.Apply]. Other data is saved
// to a file, and structured content stands in where there is no other.
func (g *Guard) Content(raw []byte) []byte {
	r := read(raw)
	blocks := r.blocks()
	if len(blocks) == 0 && r.structured.Exists() {
		blocks = []block{{text: stringValue(r.structured.Raw)}}
	}
	pictures := make([]string, len(blocks))
	for i, b := range blocks {
		if b.hasText() {
			continue
		}
		if pictures[i] = b.asPicture(); pictures[i] == "" {
			blocks[i].text = stringValue(g.setAside(b))
		}
	}
	last, text := g.cut(blocks)
	var items []string
	for i, b := range blocks {
		switch {
		case !b.hasText():
			items = append(items, pictures[i])
		case i < last:
			items = append(items, b.asText())
		case i == last:
			items = append(items, textBlock(text))
		}
	}
	return rawjson.Bytes(rawjson.Array(items))
}

func stringValue(text string) gjson.Result {
	return gjson.Result{Type: gjson.String, Str: text, Raw: rawjson.Quote(text)}
}

// setAside returns the text that stands for a block which a model cannot take.
func (g *Guard) setAside(b block) string {
	description := "[" + b.describe() + "]"
	data, err := base64.StdEncoding.DecodeString(b.base64Data())
	if err != nil || len(data) == 0 {
		return description
	}
	extension := ".bin"
	if known, _ := mime.ExtensionsByType(b.mimeType); len(known) > 0 {
		extension = known[0]
	}
	return description + " The data " + g.save(data, extension)
}

// cut returns the last block whose text is shown, and that text up to the
// limit with a notice after it. If all fits, last is len(blocks).
func (g *Guard) cut(blocks []block) (last int, text string) {
	if g.limits == (config.Guard{}) {
		return len(blocks), ""
	}
	var texts []string
	for _, b := range blocks {
		if b.hasText() {
			texts = append(texts, b.text.Str)
		}
	}
	whole := strings.Join(texts, "\n")
	kept := g.head(whole)
	room := len(kept)
	for i, b := range blocks {
		switch {
		case !b.hasText() || len(kept) == len(whole):
		case len(b.text.Str) < room:
			room -= len(b.text.Str) + len("\n")
		default:
			return i, b.text.Str[:room] + g.notice(whole, kept)
		}
	}
	return len(blocks), ""
}

// plainlyFits spares most results the parsing. Each line of the texts takes a
// backslash or a block of its own.
func (g *Guard) plainlyFits(raw []byte) bool {
	return g.limits == config.Guard{} ||
		len(raw) <= g.limits.MaxBytes && bytes.Count(raw, []byte{'\\'})+bytes.Count(raw, []byte{'{'}) <= g.limits.MaxLines
}

// head returns as much of text as the limits allow, in whole characters.
func (g *Guard) head(text string) string {
	end := min(len(text), g.limits.MaxBytes)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	length, lines := 0, 0
	for line := range strings.Lines(text[:end]) {
		if lines++; lines > g.limits.MaxLines {
			return text[:length-1]
		}
		length += len(line)
	}
	return text[:end]
}

func (g *Guard) notice(whole, kept string) string {
	return fmt.Sprintf("\n\n[Cut to %d of %d lines and %d of %d bytes.] The whole text %s",
		countLines(kept), countLines(whole), len(kept), len(whole), g.save(rawjson.Bytes(whole), ".txt"))
}

func countLines(text string) int { return 1 + strings.Count(strings.TrimSuffix(text, "\n"), "\n") }

// save puts data in a file, and says where as the rest of a sentence.
func (g *Guard) save(data []byte, extension string) string {
	path, err := g.spills.save(data, extension)
	if err != nil {
		return "could not be saved: " + err.Error()
	}
	return "is in " + path
}
