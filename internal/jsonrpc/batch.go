package jsonrpc

import (
	"bytes"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// batchIn returns the messages of a JSON array, which MCP's revision 2025-03-26
// lets a peer send. They are handled, and answered, one by one. Any other text has none.
func batchIn(text []byte) []string {
	if !bytes.HasPrefix(bytes.TrimLeft(text, " \t\r\n"), []byte("[")) || !rawjson.Valid(rawjson.String(text)) {
		return nil
	}
	return rawjson.Elements(rawjson.String(text))
}
