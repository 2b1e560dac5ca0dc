package permsys

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// The extension does not know that the gateway's tools are MCP tools, so it
// applies its fallback to them, whatever the mcp rules say. An exemption is a
// key of "permission" that makes it leave those tools to our gate. Its path
// rules still apply to them.

// Exemption is the value of such a key. It is a map because a plain "allow"
// would be a tool rule for our gate too.
const Exemption = `{"*": "allow"}`

// blanket exempts every tool with "__" in its name, other extensions' too.
// Users of earlier releases wrote it by hand.
const blanket = "*__*"

// MissingExemptions returns the keys that the policy lacks for the gateway's own
// tools and for those of the servers. A key that it has is left to its author,
// whatever it says.
func MissingExemptions(policy *jsonfile.Document, servers []names.Server) []string {
	written := writtenKeys(policy)
	keys := []string{names.SearchTool, names.CallTool}
	for _, server := range servers {
		if canExempt(server) && !written[blanket] {
			keys = append(keys, server.Prefix+"__*")
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return written[key] })
}

// NotExempt names the servers whose tools the extension asks about or hides
// because of the policy's fallback.
func NotExempt(policy *jsonfile.Document, servers []names.Server) []problem.Problem {
	fallback := cmp.Or(policy.Get("permission", "*").Str, "ask")
	if fallback == "allow" || fallback != "deny" && policy.Get("yoloMode").Bool() {
		return nil
	}
	written := writtenKeys(policy)
	var lacking, unfit []string
	for _, server := range servers {
		switch {
		case server.Prefix != "" && (written[blanket] || written[server.Prefix+"__*"]):
		case canExempt(server):
			lacking = append(lacking, server.Name)
		default:
			unfit = append(unfit, server.Name)
		}
	}
	var found []problem.Problem
	report := func(servers []string, next string) {
		if len(servers) > 0 {
			found = append(found, problem.Problem{
				File:    policy.Path(),
				Message: fmt.Sprintf("%s applies its fallback %q to each tool of %s, even one that an mcp rule allows", Name, fallback, strings.Join(servers, ", ")),
				Next:    "to leave them to the mcp rules, " + next,
			})
		}
	}
	report(lacking, "run extension-settings install --replace")
	report(unfit, `give the server another name or "toolPrefix"`)
	return found
}

func writtenKeys(policy *jsonfile.Document) map[string]bool {
	written := map[string]bool{}
	for member := range policy.Get("permission").Written() {
		written[member.Key] = true
	}
	return written
}

// canExempt reports whether one key can stand for the server's tools and no others.
func canExempt(server names.Server) bool {
	start := server.Prefix + "__"
	return server.Prefix != "" && start != names.PiPrefix && !isReserved(start)
}

// BlanketExemption reports a policy that exempts Pi's own MCP tools along with
// the gateway's. That is a problem only where no gate of ours runs.
func BlanketExemption(policy *jsonfile.Document) (problem.Problem, bool) {
	entry := policy.Get("permission", blanket)
	if entry.Get("*").Str != "allow" {
		return problem.Problem{}, false
	}
	return entry.Problem(`"`+blanket+`": `+Exemption+" makes "+Name+" let MCP tools through, and nothing else gates them",
		"remove it, or have the permissions part of extension-settings installed and switched on"), true
}
