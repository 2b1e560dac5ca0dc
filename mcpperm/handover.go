package mcpperm

import "github.com/extensionsettings/extension-settings/internal/jsonfile"

// The handover is the entry of "permission" that makes pi-permission-system
// leave MCP tools to the mcp rules. It is a map so that it is no tool rule.
const (
	handoverKey = "*__*"
	handover    = `"` + handoverKey + `": {"*": "allow"}`
)

func (r *Review) findHandover(document *jsonfile.Document) {
	if entry := document.Get("permission", handoverKey); entry.Get("*").Str == Allow.String() {
		r.Handovers = append(r.Handovers, entry.Problem(
			handover+" makes pi-permission-system let MCP tools through, and nothing else gates them",
			"take it out, or have the permissions part of extension-settings installed and switched on"))
	}
}

// suggestHandover names globalFile where no scope sets a fallback.
func (r *Review) suggestHandover(p *Policy, globalFile string) {
	fallback := p.Fallback()
	if len(r.Handovers) > 0 || len(p.Servers()) == 0 || fallback.Action == Allow || fallback.Action == Ask && p.Yolo() {
		return
	}
	if fallback.File == "" {
		fallback.File = globalFile
	}
	r.MissingHandover = append(r.MissingHandover, fallback.problem(
		`pi-permission-system applies its fallback "`+fallback.Action.String()+`" to each MCP tool, even one that an mcp rule allows`,
		`to leave them to the mcp rules, add `+handover+`, "ToolSearch": "allow" to "permission"`))
}
