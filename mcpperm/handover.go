package mcpperm

import "github.com/extensionsettings/extension-settings/internal/jsonfile"

// The handover is the entry of "permission" that makes pi-permission-system
// leave MCP tools to the mcp rules. It is a map so that it is no tool rule.
const (
	handoverKey = "*__*"
	handover    = `"` + handoverKey + `": {"*": "allow"}`
)

// Handovers returns the entries that make pi-permission-system let MCP tools
// through. They are problems only where no other gate runs.
func (m *Manager) Handovers() []Problem {
	var found []Problem
	for _, scope := range []Scope{Global, Project} {
		document, _ := jsonfile.Read(configFile(m.workspace.Dirs, scope)) // Review reports a malformed one, which has none.
		if entry := document.Get("permission", handoverKey); entry.Get("*").Str == Allow.String() {
			found = append(found, entry.Problem(
				handover+" makes pi-permission-system let MCP tools through, and nothing else gates them",
				"take it out, or have the permissions part of extension-settings installed and switched on"))
		}
	}
	return found
}

// suggestHandover names globalFile where no scope sets a fallback.
func (r *Review) suggestHandover(p *Policy, globalFile string) {
	fallback := p.Fallback()
	if len(p.Servers()) == 0 || fallback.Action == Allow || fallback.Action == Ask && p.Yolo() {
		return
	}
	if fallback.File == "" {
		fallback.File = globalFile
	}
	r.MissingHandover = append(r.MissingHandover, fallback.problem(
		`pi-permission-system applies its fallback "`+fallback.Action.String()+`" to each MCP tool, even one that an mcp rule allows`,
		`to leave them to the mcp rules, add `+handover+`, "ToolSearch": "allow" to "permission"`))
}
