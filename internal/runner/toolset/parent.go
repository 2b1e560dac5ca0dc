package toolset

import (
	"maps"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// A Parent is what an agent's tools are chosen from.
type Parent struct {
	// Tools are those that Pi holds. They need not include its file and shell tools.
	Tools []Tool `json:"registered"`
	// Defaults are the tools of Pi's defaultTools setting, or nil if that is not set.
	Defaults []string `json:"defaults"`
	// Flags are the names of the extensions' flags on the command line.
	Flags []string `json:"flags"`
	Args  pi.Args  `json:"-"`

	// Gateway has the gateway's tools, which Pi may not hold yet.
	Gateway []Tool `json:"-"`
	// Unlisted has the MCP servers whose tools are not known yet, each with the prefix of its tools' names.
	Unlisted map[string]string `json:"-"`

	// Absent says that a person starts the child from the shell. The child then
	// takes Pi's default tools, less any that an extension switches off, and its file limits it.
	Absent bool `json:"-"`
	// MayExceed is the setting agentsMayExceedParent.
	MayExceed bool `json:"-"`
}

// launchingTools are those by which a child could start children, ours or another extension's.
func launchingTools() []string { return []string{"subagent", "get_subagent_result", "steer_subagent"} }

// knownTools merges the gateway's tools, the parent's and Pi's own.
func (p Parent) knownTools() []Tool {
	known := slices.Clone(p.Gateway)
	position := make(map[string]int, len(known))
	for i, tool := range known {
		position[tool.Name] = i
		known[i].Active = tool.Active && p.Absent
	}
	for _, tool := range p.Tools {
		if i, ok := position[tool.Name]; ok {
			known[i].Active = tool.Active
			continue
		}
		// Under --tools, the parent has the gateway's tools by the names of Pi's own.
		if tool.Active && tool.Server == "" && strings.HasPrefix(tool.Name, names.PiPrefix) {
			for i, t := range known {
				known[i].Active = t.Active || t.Server != "" && policy.Names(tool.Name, t.identity())
			}
		}
		// A child has its own ReadResult, which reads only what the child was given.
		if !slices.Contains(launchingTools(), tool.Name) && tool.Name != names.ReadResult {
			known = append(known, tool)
		}
	}
	for _, name := range pi.BuiltInTools() {
		if !slices.ContainsFunc(known, func(t Tool) bool { return t.Name == name }) {
			known = append(known, Tool{Name: name})
		}
	}
	return known
}

// mayList returns the unlisted servers that may turn out to have a tool that name matches.
func (p Parent) mayList(name string) []string {
	var list []names.Server
	for server, prefix := range p.Unlisted {
		list = append(list, names.Server{Name: server, Prefix: prefix})
	}
	servers, pattern := names.NewServers(list), mcpSpelling(name)
	rest := strings.TrimPrefix(pattern, names.PiPrefix)
	start, _, hasStar := strings.Cut(rest, "*")
	namesServer := func(form string) bool {
		return rest == form || strings.HasPrefix(rest, form+"_") || strings.HasPrefix(rest, form+":") || hasStar && strings.HasPrefix(form, start)
	}
	return slices.DeleteFunc(servers.Names(), func(server string) bool {
		return !servers.MayHaveAlias(server, pattern) && !slices.ContainsFunc(servers.Forms(server), namesServer)
	})
}

// A ceiling is what the parent was denied. The zero value denies nothing.
type ceiling struct {
	args pi.Args
	// tools are the parent's, by name.
	tools map[string]Tool
	// switchedOff has the inactive tools that a setting or an extension's mode keeps from the parent.
	switchedOff map[string]bool
	// readOnlyMode says that an extension has taken away every tool that edits files.
	readOnlyMode bool
	// rules are the same limits as they hold for MCP tools.
	rules []*policy.Restriction
}

func newCeiling(p Parent) ceiling {
	c := ceiling{args: p.Args, tools: map[string]Tool{}, switchedOff: map[string]bool{}}
	for _, t := range p.Tools {
		c.tools[t.Name] = t
	}
	for _, t := range p.Tools {
		if t.Direct && !t.Active && !c.hasEquivalent(t.Name, p.Flags) {
			c.switchedOff[t.Name] = true
		}
	}
	wasTakenAway := func(name string) bool { return c.switchedOff[name] && p.startedWith(name) }
	c.readOnlyMode = (wasTakenAway("edit") || wasTakenAway("write")) && !slices.ContainsFunc(p.Tools, isActiveEditor)
	if p.Absent {
		maps.DeleteFunc(c.switchedOff, func(name string, _ bool) bool {
			return !slices.Contains([]string{"read", "bash", "edit", "write"}, name) || !p.startedWith(name)
		})
		return c
	}
	c.rules = c.mcpRules(p)
	return c
}

// hasEquivalent reports whether a tool that Pi leaves off by default does no more than the parent's active tools.
func (c ceiling) hasEquivalent(name string, flags []string) bool {
	switch name {
	case "grep", "find", "ls":
		// Under "--ssh HOST", ssh.ts reads another machine's files, and these tools would search this one.
		read := c.tools["read"]
		redirected := slices.ContainsFunc(flags, func(flag string) bool { return read.comesFrom(flag) || read.comesFrom("pi-"+flag) })
		return (read.Active || c.tools["bash"].Active) && !redirected && !c.args.NoBuiltInTools
	case "powershell":
		return c.tools["bash"].Active
	case "bash":
		return c.tools["powershell"].Active
	case "codemode", "tool_search": // They reach only the tools that the child may call.
		return true
	}
	return false
}

// startedWith reports whether Pi's flags and settings gave the parent one of the default tools.
func (p Parent) startedWith(name string) bool {
	if p.Args.Tools != nil {
		return matchesAny(p.Args.Tools, name)
	}
	byDefault := p.Defaults == nil || slices.Contains(p.Defaults, name)
	return byDefault && !p.Args.NoBuiltInTools && !slices.Contains(p.Args.RemovedTools, name)
}

// isActiveEditor is also true of a tool such as apply_patch, which an extension puts in the place of edit and write.
func isActiveEditor(t Tool) bool {
	words := strings.Split(t.Name, "_")
	isReplacement := t.Server == "" && !strings.Contains(t.Name, "__") && slices.Contains(words, "patch")
	return t.Active && (t.Name == "edit" || t.Name == "write" || isReplacement)
}

// denies reports whether no child may have a tool that is not an MCP tool.
func (c ceiling) denies(name string) bool {
	_, held := c.tools[name]
	outsideList := c.args.Tools != nil && !held && !matchesAny(c.args.Tools, name) && !strings.HasPrefix(name, names.PiPrefix)
	isShell := name == "bash" || name == "powershell"
	isPis := isShell || slices.Contains(pi.BuiltInTools(), name)
	// A read-only mode guards the parent's shell with state that the child's instance of the extension may lack.
	return outsideList || slices.Contains(c.args.RemovedTools, name) || isPis && c.switchedOff[name] || isShell && c.readOnlyMode
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return names.Match(pattern, name) })
}

// mcpRules keeps a child to the MCP tools that its parent can call.
func (c ceiling) mcpRules(p Parent) []*policy.Restriction {
	rules := policy.ToolsFlag(p.Args)
	source := policy.Rule{Key: "the parent's tools", Scope: policy.CommandLine, ToolRule: true}
	var active, off []string
	canSearch := false
	couldSearch := p.Args.Tools != nil || c.switchedOff[names.SearchTool] || c.switchedOff["mcp"]
	for _, t := range p.Tools {
		switch {
		case t.Active:
			active = append(active, t.Name)
			canSearch = canSearch || t.isFinder() || t.isGateway()
		case t.Direct && strings.Contains(t.Name, "__") && p.Args.Tools == nil:
			off = append(off, t.Name)
		case t.Server != "":
			couldSearch = true
		}
	}
	if couldSearch && !canSearch {
		rules = append(rules, policy.Only(source, slices.Concat(active, p.Args.Tools)...))
	}
	if len(off) > 0 {
		rules = append(rules, policy.NewRestriction(source.Each(policy.Deny, off...)...))
	}
	if c.readOnlyMode {
		source.Key = "the parent's read-only mode"
		rules = append(rules, policy.Only(source, "*(read-only)"))
	}
	return rules
}
