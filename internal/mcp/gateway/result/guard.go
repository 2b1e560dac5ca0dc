package result

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// defaultSmallBytes is the size up to which a result is never changed: it may
// be a file that the model is about to edit.
const defaultSmallBytes = 20 << 10

// Guard keeps a single result from filling a model's context. It saves the full text in
// a private file, and adds a note that says how to read it. It is safe for concurrent
// use.
type Guard struct {
	limits config.Guard
	store  *Store
}

// NewGuard returns a guard, and removes the store's expired files.
func NewGuard(store *Store, limits config.Guard) *Guard {
	store.sweep()
	return &Guard{limits: limits, store: store}
}

// A Delivery says how one result goes to a model.
type Delivery struct {
	// Reader is nil for a model that cannot call ReadResult. That model gets as
	// much of the text as the limits allow, because it cannot ask for more.
	Reader *Reader
	// Filter is a jq filter for the result's JSON. It needs a Reader.
	Filter string
	// TOON says to encode JSON as TOON, if the result is small in that form.
	TOON bool
}

// Apply returns the result with its texts, taken together, brought within the
// limits. Images stay. So does structured content, unless it would undo the
// guard's work: some clients show it to the model in the text's place.
func (g *Guard) Apply(ctx context.Context, raw []byte, d Delivery) []byte {
	raw, d = g.prepare(ctx, raw, d)
	if d.Filter == "" && g.isCertainlySmall(raw) {
		return raw
	}
	r := read(raw)
	blocks := r.blocks()
	if slices.ContainsFunc(blocks, block.isTextResource) && (d.Filter != "" || !g.isSmall(joinTexts(blocks))) {
		raw = withResourceLabels(raw)
		blocks = read(raw).blocks()
	}
	change := g.shorten(ctx, blocks, d)
	structuredBytes := len(r.structured.Raw)
	overLimit := !g.isOff() && structuredBytes > g.limits.MaxBytes
	undoesChange := change != nil && structuredBytes > 0 && (d.Filter != "" || structuredBytes > g.smallBytes())
	raw = apply(raw, change.splices(blocks))
	if !overLimit && !undoesChange {
		return raw
	}
	members := rawjson.ParseObject(rawjson.String(raw))
	members.Take("structuredContent")
	return WithText(members.Bytes(), "The structured content "+whereSaved(g.store.save(rawjson.Bytes(r.structured.Raw), ".json")))
}

// Content returns a result's content as Pi gives it to a model: a JSON list of
// nothing but texts and pictures, shortened as by [Guard.Apply]. Other data is
// saved to a file, and structured content stands in where there is no other.
func (g *Guard) Content(ctx context.Context, raw []byte, d Delivery) []byte {
	raw, d = g.prepare(ctx, raw, d)
	r := read(withResourceLabels(raw))
	blocks := r.blocks()
	if len(blocks) == 0 && r.structured.Exists() {
		blocks = []block{{text: stringValue(r.structured.Raw)}}
	}
	pictures := make([]string, len(blocks))
	for i, b := range blocks {
		if b.hasText() {
			continue
		}
		pictures[i] = b.asPicture()
		if pictures[i] == "" {
			blocks[i].text = stringValue(g.setAside(b))
		}
	}
	change := g.shorten(ctx, blocks, d)
	var items []string
	for i, b := range blocks {
		switch {
		case !b.hasText():
			items = append(items, pictures[i])
		case change == nil || i < change.start || i >= change.end:
			items = append(items, b.asText())
		case i == change.start:
			items = append(items, textBlock(change.text))
		}
	}
	return rawjson.Bytes(rawjson.Array(items))
}

// prepare applies TOON, and drops the filter if the result is a failure, because the
// model must see the error text. A large result stays JSON, so that it can be filtered.
func (g *Guard) prepare(ctx context.Context, raw []byte, d Delivery) ([]byte, Delivery) {
	raw = g.shortenStructured(ctx, raw, d.Reader)
	if d.Reader != nil && g.isOneLargeItem(raw) {
		raw = asList(raw) // The overview must show the shape that a call's filter gets.
	}
	if d.Filter != "" && IsError(raw) {
		d.Filter = ""
	}
	if !d.TOON || d.Filter != "" {
		return raw, d
	}
	encoded := TOON(raw)
	if d.Reader == nil || g.isSmall(joinTexts(read(encoded).blocks())) {
		return encoded, d
	}
	return raw, d
}

// isOneLargeItem reports whether a result has structured content, and one block, of JSON that is not small.
func (g *Guard) isOneLargeItem(raw []byte) bool {
	if g.isCertainlySmall(raw) || !bytes.Contains(raw, []byte(`Content"`)) {
		return false
	}
	blocks := read(raw).blocks()
	return len(blocks) == 1 && !g.isSmall(blocks[0].text.Str) && parseDocument(blocks[0].text.Str) != nil
}

// shortenStructured gives large structured content that stands beside other JSON an overview and an id of its own.
func (g *Guard) shortenStructured(ctx context.Context, raw []byte, reader *Reader) []byte {
	if g.isCertainlySmall(raw) || !bytes.Contains(raw, []byte(structuredLabel)) {
		return raw
	}
	var edits []rawjson.Splice
	for _, b := range read(raw).blocks() {
		if data, isLabelled := strings.CutPrefix(b.text.Str, structuredLabel); isLabelled {
			edits = append(edits, rawjson.Replace(b.text, rawjson.Quote(structuredLabel+g.shortenText(ctx, data, reader))))
		}
	}
	return apply(raw, edits)
}

// replacement is one text that replaces the texts of blocks[start:end].
type replacement struct {
	start, end int
	text       string
}

func (r *replacement) splices(blocks []block) []rawjson.Splice {
	if r == nil {
		return nil
	}
	edits := []rawjson.Splice{rawjson.Replace(blocks[r.start].text, rawjson.Quote(r.text))}
	for i := r.start + 1; i < r.end; i++ {
		if blocks[i].uri != "" && blocks[i].hasText() { // The text is no longer that of the first resource alone.
			edits[0] = rawjson.Replace(blocks[r.start].whole, textBlock(r.text))
		}
		if blocks[i].hasText() {
			edits = append(edits, rawjson.Splice{Start: rawjson.End(blocks[i-1].whole), End: rawjson.End(blocks[i].whole)}) // with its comma
		}
	}
	return edits
}

// shorten returns what to change in the blocks' texts, or nil.
func (g *Guard) shorten(ctx context.Context, blocks []block, d Delivery) *replacement {
	whole := joinTexts(blocks)
	if d.Filter != "" {
		return g.filterBlocks(ctx, blocks, d)
	}
	if g.isSmall(whole) {
		return nil
	}
	if d.Reader != nil {
		if change := g.condense(ctx, blocks, d.Reader); change != nil {
			return change
		}
	}
	return g.cut(blocks, whole, d.Reader)
}

// shortenText is [Guard.shorten] for one text of our own making.
func (g *Guard) shortenText(ctx context.Context, text string, reader *Reader) string {
	only := block{text: gjson.Result{Type: gjson.String, Str: text}}
	if change := g.shorten(ctx, []block{only}, Delivery{Reader: reader}); change != nil {
		return change.text
	}
	return text
}

// cut keeps the start of the whole text. It returns nil if that is all of it.
func (g *Guard) cut(blocks []block, whole string, reader *Reader) *replacement {
	kept := g.head(whole, g.limits.MaxBytes)
	if len(kept) == len(whole) {
		return nil
	}
	// A line that is cut short can be misread, but one long line must not cost all the rest.
	if lineEnd := strings.LastIndexByte(kept, '\n'); whole[len(kept)] != '\n' && lineEnd > len(kept)/2 {
		kept = kept[:lineEnd]
	}
	path, err := g.keep(whole, reader)
	note := fmt.Sprintf("\n\n[Cut to %d of %d lines and %d of %d bytes.] The whole text %s",
		countLines(kept), countLines(whole), len(kept), len(whole), whereSaved(path, err))
	if err == nil && reader != nil {
		note += "\nRead on, or give \"search\" to find a text in it: " + reader.call(query{ID: idOf(path), Offset: len(kept)})
	}
	room := len(kept)
	for i, b := range blocks {
		if !b.hasText() {
			continue
		}
		if room <= len(b.text.Str) {
			return &replacement{i, len(blocks), b.text.Str[:room] + note}
		}
		room -= len(b.text.Str) + len("\n")
	}
	return nil
}

func (g *Guard) isOff() bool { return g.limits == config.Guard{} }

func (g *Guard) smallBytes() int {
	if g.limits.BytesSet {
		return g.limits.MaxBytes
	}
	return defaultSmallBytes
}

// isSmall reports whether a text goes to the model as it is, whatever it holds.
func (g *Guard) isSmall(text string) bool {
	if g.isOff() {
		return true
	}
	return len(text) <= g.smallBytes() && (!g.limits.LinesSet || countLines(text) <= g.limits.MaxLines)
}

// isCertainlySmall reports, without parsing, that a result is certainly within the limits.
// Every line of text needs a backslash escape or a block of its own, so counting
// backslashes and braces gives an upper bound on the lines.
func (g *Guard) isCertainlySmall(raw []byte) bool {
	if g.isOff() {
		return true
	}
	return len(raw) <= g.smallBytes() && bytes.Count(raw, []byte{'\\'})+bytes.Count(raw, []byte{'{'}) <= g.limits.MaxLines
}

// head returns the start of text, in whole characters, up to maxBytes and the limit on lines.
func (g *Guard) head(text string, maxBytes int) string {
	text = text[:runeStart(text, maxBytes)]
	if g.isOff() {
		return text
	}
	length := 0
	lines := 0
	for line := range strings.Lines(text) {
		lines++
		if lines > g.limits.MaxLines {
			return text[:length-1]
		}
		length += len(line)
	}
	return text
}

// runeStart moves an offset back to the start of its character, and into the text.
func runeStart(text string, offset int) int {
	offset = max(0, min(offset, len(text)))
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

func countLines(text string) int { return 1 + strings.Count(strings.TrimSuffix(text, "\n"), "\n") }

func joinTexts(blocks []block) string {
	var texts []string
	for _, b := range blocks {
		if b.hasText() {
			texts = append(texts, b.text.Str)
		}
	}
	return strings.Join(texts, "\n")
}

func stringValue(text string) gjson.Result {
	return gjson.Result{Type: gjson.String, Str: text, Raw: rawjson.Quote(text)}
}

// setAside saves the data of a block that a model cannot read, and returns the text that
// replaces the block.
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
	return description + " The data " + whereSaved(g.store.save(data, extension))
}

// whereSaved describes the outcome of saving a file, as the end of a sentence.
func whereSaved(path string, err error) string {
	if err != nil {
		return "could not be saved: " + err.Error()
	}
	return "is in " + path
}
