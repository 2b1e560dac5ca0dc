package jsonrpc

import (
	"bytes"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const space = " \t\r\n"

// A batch is what is yet to be read of a JSON array of messages, which MCP's
// revision 2025-03-26 lets a peer send. They are handled, and answered, one by one.
type batch string

// batchIn returns the batch that text is, or an empty one.
func batchIn(text []byte) batch {
	items, ok := bytes.CutPrefix(bytes.TrimLeft(text, space), []byte("["))
	if !ok || !rawjson.Valid(string(text)) {
		return ""
	}
	return batch(bytes.Trim(items[:bytes.LastIndexByte(items, ']')], space))
}

// take removes the first message, of which there must be one.
func (b *batch) take() envelope {
	rest := string(*b)
	end := rawjson.ValueEnd(rest, 0)
	*b = batch(strings.TrimLeft(rest[end:], space+","))
	return open([]byte(rest[:end]))
}
