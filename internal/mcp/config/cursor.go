package config

import (
	"cmp"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

// readCursorPermissions reads the denies of Cursor's command line, such as Mcp(db:wipe).
func (f *file) readCursorPermissions(r *reader) {
	r.object(f.root.Get("permissions"))
	var denies []policy.Rule
	for _, rule := range r.rules(f.root.Get("permissions", "deny"), policy.Deny) {
		kind, target, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(rule.Pattern), ")"), "(")
		if !strings.EqualFold(strings.TrimSpace(kind), "mcp") {
			continue
		}
		server, tool, _ := strings.Cut(strings.Replace(target, ",", ":", 1), ":")
		rule.Key = "permissions.deny"
		rule.Pattern = cmp.Or(strings.TrimSpace(server), "*") + ":" + cmp.Or(strings.TrimSpace(tool), "*")
		denies = append(denies, rule)
	}
	f.lists = append(f.lists, amongOwnTools(denies))
}
