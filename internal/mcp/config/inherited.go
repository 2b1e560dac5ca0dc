package config

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// This file carries over the restrictions that other programs keep beside a
// server's definition, so that importing a server does not set it free. They can
// only tighten, so a project's count even if it is not trusted.

// An effect is what another program does with a call.
type effect int

const (
	allowed effect = iota
	askedIfDestructive
	askedIfWrites
	asked
	denied
)

// A ruleSet is another program's rules. The last that matches decides.
type ruleSet struct {
	file  string
	rules []inheritedRule
}

type inheritedRule struct {
	tools names.List
	// qualified says that the list also has that program's own tools, such as "read".
	qualified bool
	effect    effect
}

func (set *ruleSet) add(effect effect, qualified bool, patterns ...string) {
	if len(patterns) > 0 {
		set.rules = append(set.rules, inheritedRule{names.NewList(patterns), qualified, effect})
	}
}

func (set ruleSet) effectOn(t names.Tool) effect {
	for _, rule := range slices.Backward(set.rules) {
		if rule.qualified && rule.tools.HasQualified(t) || !rule.qualified && rule.tools.Has(t) {
			return rule.effect
		}
	}
	return allowed
}

// deniesAllOf reports whether a rule denies the whole server, and none after it makes an exception.
func (set ruleSet) deniesAllOf(server string) bool {
	for _, rule := range slices.Backward(set.rules) {
		if rule.effect != denied || rule.tools.HasAllOf(server) {
			return rule.effect == denied
		}
	}
	return false
}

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
	var opencode ruleSet
	for _, f := range slices.Backward(c.filesOfPrograms(definition, entries, files)) {
		d.ExposeResources = d.ExposeResources && !f.noResources
		switch {
		case len(f.rules.rules) == 0:
		case f.dialect.layout == underMCP && c.counts(f):
			opencode = ruleSet{f.Path, slices.Concat(opencode.rules, f.rules.rules)}
		default:
			d.tools.inherited = append(d.tools.inherited, f.rules)
		}
	}
	if len(opencode.rules) > 0 {
		d.tools.inherited = append(d.tools.inherited, opencode)
	}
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
	}
	if !other.Enabled || len(other.errors) > 0 {
		d.Enabled, d.OffBecause = false, e.origin().String()
	}
	d.ExposeResources = d.ExposeResources && other.ExposeResources
	if included := other.tools.include.Written(); included != nil {
		set := ruleSet{file: e.file.Path}
		set.add(denied, false, "*")
		set.add(allowed, false, included...)
		d.tools.inherited = append(d.tools.inherited, set)
	}
	d.tools.exclude = names.NewList(slices.Concat(d.tools.exclude.Written(), other.tools.exclude.Written()))
}

func sameKey(a, b string) bool {
	return a == b || a == "enabled" && b == "disabled" || a == "disabled" && b == "enabled"
}

func (f *file) switchesOff(server string) bool {
	return slices.Contains(f.off, server) || f.only != nil && !slices.Contains(f.only, server)
}

// readClaudeSettings reads Claude Code's settings.json and its siblings.
func (f *file) readClaudeSettings(r *reader) {
	f.off = r.optionalWords(f.root.Get("disabledMcpjsonServers"))
	for _, server := range f.root.Get("deniedMcpServers").Items() {
		f.off = append(f.off, server.Get("serverName").Str)
	}
	// There a deny beats an ask, and nothing lifts either.
	for _, effect := range []effect{asked, denied} {
		key := "ask"
		if effect == denied {
			key = "deny"
		}
		var tools []string
		for _, rule := range r.optionalWords(f.root.Get("permissions", key)) {
			tool, _, _ := strings.Cut(rule, "(") // We cannot check its condition, so it holds for the whole tool.
			if tool == "*" || strings.HasPrefix(tool, names.PiPrefix) {
				tools = append(tools, tool)
			}
			f.noResources = f.noResources || effect == denied && tool == "ReadMcpResourceTool"
		}
		f.rules.add(effect, true, tools...)
	}
}

// readOpenCodeRules reads "tools" and "permission", whose keys are like db_*.
func (f *file) readOpenCodeRules(r *reader) {
	for _, tool := range r.object(f.root.Get("tools")) {
		if r.flag(tool) {
			f.rules.add(allowed, true, tool.Key)
		} else {
			f.rules.add(denied, true, tool.Key)
		}
	}
	permission := f.root.Get("permission")
	rules := members(permission)
	if permission.IsString() {
		permission.Key = "*"
		rules = []jsonfile.Value{permission}
	}
	for _, rule := range rules {
		action := rule
		if rule.IsObject() { // For an MCP tool, only the pattern "*" in there can match.
			action = rule.Get("*")
		}
		if action.Exists() {
			effects := map[string]effect{"allow": allowed, "ask": asked, "deny": denied, "": denied}
			f.rules.add(effects[oneOf(r, action, "allow", "ask", "deny")], true, rule.Key)
		}
	}
}

// readGeminiRules reads the lists of servers and tools in Gemini CLI's settings.json.
func (f *file) readGeminiRules(r *reader) {
	f.off = slices.Concat(r.optionalWords(f.root.Get("mcp", "excluded")), r.optionalWords(f.root.Get("excludeMCPServers")))
	f.only = slices.Concat(r.optionalWords(f.root.Get("mcp", "allowed")), r.optionalWords(f.root.Get("allowMCPServers")))
	f.rules.add(denied, false, slices.Concat(r.optionalWords(f.root.Get("tools", "exclude")), r.optionalWords(f.root.Get("excludeTools")))...)
}

// readCodexApprovals reads the approval modes in one of Codex's entries.
func (d *draft) readCodexApprovals(e entry) {
	set := ruleSet{file: e.file.Path}
	effects := map[string]effect{"approve": allowed, "auto": askedIfDestructive, "writes": askedIfWrites, "prompt": asked}
	add := func(mode jsonfile.Value, tool string) {
		if mode.Exists() {
			set.add(effects[oneOf(&d.reader, mode, "auto", "prompt", "writes", "approve")], false, tool)
		}
	}
	add(e.Get("default_tools_approval_mode"), "*")
	for _, tool := range members(e.Get("tools")) {
		add(tool.Get("approval_mode"), tool.Key)
		if tool.Get("enabled").Raw == "false" {
			set.add(denied, false, tool.Key)
		}
	}
	if len(set.rules) > 0 {
		d.tools.inherited = append(d.tools.inherited, set)
	}
}
