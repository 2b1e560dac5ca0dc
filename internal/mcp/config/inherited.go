package config

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

// This file carries over the restrictions that other programs keep beside a
// server's definition, so that importing a server does not set it free. They can
// only tighten, so a project's count even if it is not trusted.

// inherit gives a server the restrictions of the entries that it overrides, and
// of the programs that it was imported from.
func (c *Config) inherit(d *draft, definition entry, entries []entry, files []*file) {
	// pi-mcp-adapter merges a name's entries key by key.
	if slices.Contains(c.imports, adapter) && c.adapterReads(definition.file) {
		untrusted := entriesByName(slices.DeleteFunc(slices.Clone(files), c.counts))[d.Name]
		for _, e := range slices.Concat(entries, untrusted) {
			if e.file != definition.file && c.adapterReads(e.file) {
				c.inheritEntry(d, definition, e)
			}
		}
	}
	// OpenCode's files make one list, in which the project's rules come last.
	var opencode []policy.Rule
	for _, f := range slices.Backward(c.filesOfPrograms(definition, entries, files)) {
		if f.noResources != nil {
			d.ExposeResources = false
			d.tools.resourcesAt = *f.noResources
		}
		if f.dialect.layout == underMCP && c.counts(f) {
			opencode = append(opencode, f.rules...)
		} else {
			d.tools.restrict(f.rules)
		}
	}
	d.tools.restrict(opencode)
}

// filesOfPrograms returns the files of the programs that know a server, unless
// the user has defined it for Pi.
func (c *Config) filesOfPrograms(definition entry, entries []entry, files []*file) []*file {
	if definition.file.importName == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return slices.Contains(c.programs[e.file.Path], f.importName) })
	})
}

func (c *Config) adapterReads(f *file) bool {
	return f.importName == "" || slices.Contains(c.programs[f.Path], adapter)
}

// inheritEntry adds the restrictions of an entry that the server's definition overrides.
func (c *Config) inheritEntry(d *draft, definition, e entry) {
	if slices.Contains(d.AdjustedBy, e.origin()) {
		return
	}
	// The adapter's own file overrides mcp.json there. Of any other, a key counts unless it is set again.
	overrides := !c.counts(e.file) || e.file.dialect.ours && e.file.importName == adapter && (e.file.Project != "" || definition.file.Project == "")
	other := draft{Server: Server{Enabled: true, ExposeResources: true}}
	for _, v := range members(e.Value) {
		if !overrides && slices.ContainsFunc(d.keys, func(key string) bool { return sameKey(key, v.Key) }) {
			continue
		}
		if v.Key == "approveTools" {
			d.alsoApprove = append(d.alsoApprove, other.approvals(v)...)
		} else {
			other.readExposure(v)
		}
	}
	if len(other.errors) > 0 {
		c.Problems = append(c.Problems, e.about(" is off", other.errors[0]))
		c.noteUnread(e.Value, d.Name)
		other.switchOffIf(true, ruleAt("an entry with a mistake", e.Value))
	}
	if !other.Enabled {
		d.switchOffIf(true, other.tools.offAt)
		d.OffBecause = e.origin().String()
	}
	if !other.ExposeResources {
		d.ExposeResources = false
		d.tools.resourcesAt = other.tools.resourcesAt
	}
	d.tools.restrict(other.tools.include)
	d.tools.restrict(other.tools.exclude)
}

func sameKey(a, b string) bool {
	return a == b || a == "enabled" && b == "disabled" || a == "disabled" && b == "enabled"
}

// switchesOff reports whether the file switches a server off, and where.
func (f *file) switchesOff(server string) (off bool, at policy.Rule) {
	isServer := func(rule policy.Rule) bool { return rule.Pattern == server }
	if i := slices.IndexFunc(f.off, isServer); i >= 0 {
		return true, f.off[i]
	}
	if f.only != nil && !slices.ContainsFunc(f.only, isServer) {
		return true, f.only[0]
	}
	return false, policy.Rule{}
}

// amongOwnTools marks rules from a list that also has that program's own tools, such as "read".
func amongOwnTools(rule policy.Rule) policy.Rule {
	rule.ToolRule = true
	return rule
}

// readClaudeSettings reads Claude Code's settings.json and its siblings.
func (f *file) readClaudeSettings(r *reader) {
	f.off = r.rules(f.root.Get("disabledMcpjsonServers"), policy.Deny)
	for _, server := range f.root.Get("deniedMcpServers").Items() {
		f.off = append(f.off, ruleAt("deniedMcpServers", server).Each(policy.Deny, server.Get("serverName").Str)...)
	}
	// There a deny beats an ask, and nothing lifts either.
	for _, action := range []policy.Action{policy.Ask, policy.Deny} {
		for _, rule := range r.rules(f.root.Get("permissions", action.String()), action) {
			rule.Key = "permissions." + rule.Key
			rule.Pattern, _, _ = strings.Cut(rule.Pattern, "(") // We cannot check its condition, so it holds for the whole tool.
			if rule.Pattern == "*" || strings.HasPrefix(rule.Pattern, names.PiPrefix) {
				f.rules = append(f.rules, amongOwnTools(rule))
			}
			if action == policy.Deny && rule.Pattern == "ReadMcpResourceTool" {
				f.noResources = &rule
			}
		}
	}
}

// readOpenCodeRules reads "tools" and "permission", whose keys are like db_*.
func (f *file) readOpenCodeRules(r *reader) {
	for _, tool := range r.object(f.root.Get("tools")) {
		action := policy.Deny
		if r.flag(tool) {
			action = policy.Allow
		}
		f.rules = append(f.rules, amongOwnTools(ruleAt("tools", tool)).Each(action, tool.Key)...)
	}
	permission := f.root.Get("permission")
	rules := members(permission)
	if permission.IsString() {
		permission.Key = "*"
		rules = []jsonfile.Value{permission}
	}
	for _, rule := range rules {
		written := rule
		if rule.IsObject() { // For an MCP tool, only the pattern "*" in there can match.
			written = rule.Get("*")
		}
		if written.Exists() {
			var action policy.Action
			_ = action.UnmarshalText([]byte(oneOf(r, written, "allow", "ask", "deny"))) // Any other word denies.
			f.rules = append(f.rules, amongOwnTools(ruleAt("permission", rule)).Each(action, rule.Key)...)
		}
	}
}

// readGeminiRules reads the lists of servers and tools in Gemini CLI's settings.json.
func (f *file) readGeminiRules(r *reader) {
	f.off = slices.Concat(r.rules(f.root.Get("mcp", "excluded"), policy.Deny), r.rules(f.root.Get("excludeMCPServers"), policy.Deny))
	for _, allowed := range []jsonfile.Value{f.root.Get("mcp", "allowed"), f.root.Get("allowMCPServers")} {
		if len(r.optionalWords(allowed)) > 0 {
			f.only = append(f.only, r.only(allowed)...)
		}
	}
	f.rules = slices.Concat(r.rules(f.root.Get("tools", "exclude"), policy.Deny), r.rules(f.root.Get("excludeTools"), policy.Deny))
}

// readCodexApprovals reads the approval modes in one of Codex's entries.
func (d *draft) readCodexApprovals(e entry) {
	var rules []policy.Rule
	add := func(mode jsonfile.Value, tools string) {
		if !mode.Exists() {
			return
		}
		at := ruleAt(mode.Key, mode)
		switch oneOf(&d.reader, mode, "auto", "prompt", "writes", "approve") {
		case "approve":
			rules = append(rules, at.Each(policy.Allow, tools)...)
		case "auto":
			rules = slices.Concat(rules, at.Each(policy.Allow, tools), at.Each(policy.Ask, tools+"(destructive)"))
		case "writes":
			rules = slices.Concat(rules, at.Each(policy.Ask, tools), at.Each(policy.Allow, tools+"(read-only)"))
		default:
			rules = append(rules, at.Each(policy.Ask, tools)...)
		}
	}
	add(e.Get("default_tools_approval_mode"), "*")
	for _, tool := range members(e.Get("tools")) {
		// Parentheses in a tool's name would be read as conditions.
		pattern := strings.NewReplacer("(", "?", ")", "?").Replace(tool.Key)
		add(tool.Get("approval_mode"), pattern)
		if tool.Get("enabled").Raw == "false" {
			d.tools.restrict(ruleAt("tools", tool).Each(policy.Deny, pattern))
		}
	}
	d.tools.restrict(rules)
}
