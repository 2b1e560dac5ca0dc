package pitools

import (
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// footer is like "MCP 1/3 · 1 failed": connected servers, of those that can be.
func footer(statuses []pool.Status) string {
	counts, reachable := map[pool.State]int{}, 0
	for _, status := range statuses {
		if counts[status.State]++; gateway.Reachable(status.State) {
			reachable++
		}
	}
	if reachable == 0 {
		return ""
	}
	parts := []string{fmt.Sprintf("MCP %d/%d", counts[pool.Connected], reachable)}
	for _, state := range []pool.State{pool.Starting, pool.Failed, pool.NeedsSignIn} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, " · ")
}
