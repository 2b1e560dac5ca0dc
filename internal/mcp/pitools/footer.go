package pitools

import (
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// footer is like "MCP 2 ready · 1 failed". An idle server is ready, since its next call starts it.
func footer(statuses []pool.Status) string {
	const ready pool.State = "ready"
	counts := map[pool.State]int{}
	for _, status := range statuses {
		counts[status.State]++
	}
	counts[ready] = counts[pool.Connected] + counts[pool.Idle]
	var parts []string
	for _, state := range []pool.State{ready, pool.Starting, pool.Failed, pool.NeedsSignIn} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "MCP " + strings.Join(parts, " · ")
}
