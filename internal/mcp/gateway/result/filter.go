package result

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
)

// JSON returns the text that a filter gets of a result: its JSON, or else all its
// text. The sentences are the texts in other blocks, which the filter does not get.
func JSON(raw []byte) (input, sentences string) {
	blocks := read(ForFilter(raw)).blocks()
	if part := findJSON(blocks); part.document != nil {
		return part.text, part.otherText()
	}
	return joinTexts(blocks), ""
}

// filter returns a filter's output, within the limits.
func (g *Guard) filter(ctx context.Context, filter, text string, reader *Reader) (string, error) {
	select {
	case g.store.filters <- struct{}{}:
		defer func() { <-g.store.filters }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	output, err := jq.Run(ctx, filter, text)
	if err == nil && hasOnlyNulls(output) { // jq gives null for a field that is misspelled.
		err = errors.New("the jq filter selected only nulls")
	}
	switch {
	case err != nil:
		return "", err
	case output == "":
		return "[The filter gave no output.]", nil
	}
	return g.shortenText(ctx, output, reader), nil
}

// filterBlocks replaces the JSON in the blocks with the filter's output. The tool
// has run and may have changed something, so whatever becomes of the filter, the
// result is kept and the call is not reported as a failure.
func (g *Guard) filterBlocks(ctx context.Context, blocks []block, d Delivery) *replacement {
	part := findJSON(blocks)
	if part.document == nil {
		part = jsonPart{start: slices.IndexFunc(blocks, block.hasText), end: len(blocks), text: joinTexts(blocks)}
	}
	part = g.withShortSentences(ctx, part, blocks, d.Reader)
	if part.start < 0 {
		return nil
	}
	original := part.text
	text, err := g.filter(ctx, d.Filter, original, d.Reader)
	if err != nil {
		// The result, or its overview, shows the fields that exist.
		const ran = "[The tool ran, but %v]\nIts result, unfiltered:\n%s"
		return part.replaceWith(fmt.Sprintf(ran, err, g.shortenText(ctx, original, d.Reader)))
	}
	path, err := g.keep(original, d.Reader)
	if err != nil {
		return part.replaceWith(text + "\n\nThe unfiltered result " + whereSaved(path, err))
	}
	return part.replaceWith(text + "\n\nUnfiltered: " + d.Reader.call(query{ID: idOf(path)}))
}
