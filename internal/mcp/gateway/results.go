package gateway

import (
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
)

// ForGuard is [Result.Encoded] for a result that goes through the guard. TOON is
// left to the guard, which keeps a large result as JSON for filters to read.
func (r Result) ForGuard(reader *result.Reader, filter string) (json.RawMessage, result.Delivery) {
	delivery := result.Delivery{Reader: reader, Filter: filter, TOON: r.toon}
	r.toon = false
	r.filtered = filter != ""
	return r.Encoded(), delivery
}
