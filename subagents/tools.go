package subagents

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// A Tool is one that a subagent could be given.
type Tool struct {
	Name     string `json:"name"`     // as a model calls it
	Active   bool   `json:"active"`   // the parent's model has it now
	ReadOnly bool   `json:"readOnly"` // it declares that it changes nothing
	Source   string `json:"source"`   // the package or the path of its extension, if it has one

	// An MCP tool also has a server, and the name by which that server knows it.
	Server       string `json:"server"`
	OriginalName string `json:"originalName"`
}

// ParentTools are what an agent's tools are chosen from.
type ParentTools struct {
	// Tools need not include Pi's file and shell tools, which every session can have.
	Tools []Tool
	// Unlisted has the configured MCP servers whose tools are not known yet,
	// each with the prefix of its tools' names.
	Unlisted map[string]string
}

// A Toolset is the tools of one run.
type Toolset struct {
	Active   []string // the known tools that it starts with
	Excluded []string // the known tools that it must never have
	// Unknown has the names in the definition that match nothing.
	Unknown []string
	// Unlisted has the servers, of [ParentTools.Unlisted], whose tools the
	// agent's list may name. Resolve again once they are known.
	Unlisted []string
	// Writes reports whether the run may come by a tool that changes something.
	Writes bool

	inherits   bool // every tool of the parent's is allowed
	reachesMCP bool // it has a tool through which any MCP tool can be called
	readOnly   bool
	allowed    toolList
	disallowed toolList
	// restrictions are the same lists as they hold for MCP tools.
	restrictions []*policy.Restriction
}

const (
	everyTool = "*"
	webSearch = "web_search"
)

func readingTools() []string { return []string{"read", "grep", "find", "ls"} }

func builtInTools() []string { return append(readingTools(), "bash", "edit", "write") }

// ReadOnly reports whether a tool is known to change nothing.
func ReadOnly(tool string) bool { return tool == webSearch || slices.Contains(readingTools(), tool) }

func (t Tool) reads() bool { return t.ReadOnly || t.Server == "" && ReadOnly(t.Name) }

// isGateway reports whether t is one of the gateway's own tools. They change
// nothing themselves, and each call through them is checked as the tool called.
func (t Tool) isGateway() bool { return t.Name == names.SearchTool || t.Name == names.CallTool }

// reachesMCP reports whether t lets a model call MCP tools that its list does not name.
func (t Tool) reachesMCP() bool {
	return t.Name == names.SearchTool || t.Name == "tool_search" || t.Name == "codemode" || t.Name == "mcp"
}

// ResolveTools chooses the agent's tools from the parent's. It fails with a
// [Problem] if the agent lists tools and none of them exists, or if a disallowed
// name looks like a misspelling of a tool that the agent would get.
func (a Agent) ResolveTools(parent ParentTools) (Toolset, error) {
	known := parent.withBuiltIns()
	listed := a.listedTools(known)
	set := Toolset{
		Active:     []string{},
		inherits:   a.Tools == nil || slices.Contains(a.Tools, everyTool),
		readOnly:   a.ReadOnly,
		allowed:    newAllowList(listed, known),
		disallowed: newDenyList(a.DisallowedTools),
	}
	set.reachesMCP = slices.ContainsFunc(known, func(t Tool) bool { return t.reachesMCP() && set.Allows(t) })
	set.restrictions = a.restrictions(set.inherits || set.reachesMCP)
	set.choose(known, parent)

	for _, name := range listed {
		matches := slices.ContainsFunc(known, newAllowList([]string{name}, known).has)
		switch servers := parent.mayList(name); {
		case len(servers) > 0 && (!matches || names.HasWildcard(name)):
			set.Unlisted = names.AppendNew(set.Unlisted, servers...)
			set.Writes = set.Writes || !a.ReadOnly
		case !matches:
			set.Unknown = append(set.Unknown, name)
		}
	}
	if !set.inherits && len(listed) > 0 && len(set.Unknown) == len(listed) {
		return Toolset{}, a.problemAt(toolsKey, "none of the agent's tools exists: "+strings.Join(listed, ", "),
			"correct the names, or install the extension or MCP server that has them")
	}

	for _, name := range a.DisallowedTools {
		if slices.ContainsFunc(known, newDenyList([]string{name}).has) {
			continue
		}
		i := slices.IndexFunc(known, func(t Tool) bool { return t.Server == "" && spelling.Resembles(name, t.Name) && set.Allows(t) })
		if i >= 0 {
			return Toolset{}, a.problemAt(disallowedKey, fmt.Sprintf("the disallowed tool %q does not exist", name),
				fmt.Sprintf("write %q if you mean that tool, or else remove the name", known[i].Name))
		}
		if len(parent.mayList(name)) == 0 {
			set.Unknown = append(set.Unknown, name)
		}
	}
	return set, nil
}

// listedTools returns the names that the agent's list asks for.
func (a Agent) listedTools(known []Tool) []string {
	// The shipped researcher has web_search where there is one, and does without it elsewhere.
	_, written := a.fields[toolsKey]
	optional := a.Shipped && !written
	return slices.DeleteFunc(slices.Clone(a.Tools), func(name string) bool {
		return name == everyTool || optional && !slices.ContainsFunc(known, func(t Tool) bool { return t.Name == name })
	})
}

// choose fills in the active and the excluded tools.
func (s *Toolset) choose(known []Tool, parent ParentTools) {
	mayReachWriter := len(parent.Unlisted) > 0 && !s.readOnly ||
		slices.ContainsFunc(known, func(t Tool) bool { return t.Server != "" && !t.reads() && s.Allows(t) })
	for _, tool := range known {
		switch {
		case !s.Allows(tool):
			s.Excluded = append(s.Excluded, tool.Name)
		case s.allowed.has(tool), s.inherits && tool.Active:
			s.Active = append(s.Active, tool.Name)
			if !tool.reads() && !tool.isGateway() || (tool.isGateway() || tool.reachesMCP()) && mayReachWriter {
				s.Writes = true
			}
		}
	}
}

// Allows reports whether the run may call a tool, including one that was not
// known when the set was resolved. Ask it of every MCP call, whichever tool the
// call comes through.
func (s Toolset) Allows(t Tool) bool {
	if t.Server != "" {
		denies := func(r *policy.Restriction) bool { return r.Action(t.identity()) == policy.Deny }
		return !slices.ContainsFunc(s.restrictions, denies) && !slices.ContainsFunc(s.disallowed.extensions, t.comesFrom)
	}
	if s.disallowed.has(t) || s.readOnly && !t.reads() && !t.isGateway() {
		return false
	}
	return s.inherits || s.allowed.has(t) || s.reachesMCP && strings.HasPrefix(t.Name, names.PiPrefix)
}

// ReachesMCP reports whether the run may call MCP tools that its list does not name.
func (s Toolset) ReachesMCP() bool {
	return (s.inherits || s.reachesMCP) && !s.disallowed.mcp.DeniesAll("*")
}

// Restrictions returns the run's lists as rules for the gate on MCP calls.
func (s Toolset) Restrictions() []*policy.Restriction { return s.restrictions }

// Restrictions returns the lists that the agent's files have, as rules for the
// gate on MCP calls. It is for a caller that acts as the agent outside a run.
func (a Agent) Restrictions() []*policy.Restriction {
	_, written := a.fields[toolsKey]
	finders := []Tool{{Name: names.SearchTool}, {Name: "tool_search"}, {Name: "codemode"}, {Name: "mcp"}}
	return a.restrictions(!written || a.Tools == nil || slices.ContainsFunc(finders, newAllowList(a.Tools, finders).has))
}

func (a Agent) restrictions(reachesAll bool) []*policy.Restriction {
	at := func(key string) policy.Rule {
		rule := policy.Rule{Key: key, Scope: policy.Agent, ToolRule: true}
		if _, written := a.fields[key]; written {
			p := a.problemAt(key, "", "")
			rule.File = p.File
			rule.Line = p.Line
		}
		return rule
	}
	var restrictions []*policy.Restriction
	if len(a.DisallowedTools) > 0 {
		restrictions = append(restrictions, mcpDenies(at(disallowedKey), a.DisallowedTools))
	}
	if a.ReadOnly {
		restrictions = append(restrictions, policy.Only(at("permissionMode"), "*(read-only)"))
	}
	if !reachesAll {
		restrictions = append(restrictions, policy.Only(at(toolsKey), mcpSpellings(a.Tools)...))
	}
	return restrictions
}

// mcpDenies reads disallowed names as loosely as it can: as a tool on any server, or as a server.
func mcpDenies(source policy.Rule, written []string) *policy.Restriction {
	var rules []policy.Rule
	for _, name := range mcpSpellings(written) {
		source.ToolRule = true
		rules = append(rules, source.Each(policy.Deny, name)...)
		if !names.IsBuiltIn(strings.ToLower(name)) { // To disallow "read" is to mean Pi's own tool.
			source.ToolRule = false
			rules = append(rules, source.Each(policy.Deny, name)...)
		}
	}
	return policy.NewLooseRestriction(rules...)
}

func mcpSpellings(written []string) []string {
	var all []string
	for _, name := range written {
		name = new(toolList).cutExtension(name)
		all = append(all, names.AppendNew(nil, name, mcpSpelling(name))...)
	}
	return all
}

func (t Tool) identity() names.Tool {
	return names.Tool{Server: t.Server, Name: t.OriginalName, Alias: t.Name, Hints: map[string]bool{"readOnlyHint": t.ReadOnly}}
}

func (p ParentTools) withBuiltIns() []Tool {
	tools := slices.Clone(p.Tools)
	for _, name := range builtInTools() {
		if !slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == name }) {
			tools = append(tools, Tool{Name: name})
		}
	}
	return tools
}

// mayList returns the unlisted servers that may turn out to have a tool that name matches.
func (p ParentTools) mayList(name string) []string {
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

// A toolList matches tools by the names that people write for them.
type toolList struct {
	patterns []string
	// mcp is the list as the gate reads it. It denies what the list has, or else all but that.
	mcp        *policy.Restriction
	extensions []string // all of whose tools are meant

	// A list of disallowed tools also has its names in looser forms, so that a doubt counts as a match.
	folded map[string]bool
	lower  []string
}

// newAllowList takes a name for the known tool that has exactly that name, and
// only failing that for one that is spelled like it.
func newAllowList(written []string, known []Tool) toolList {
	var list toolList
	var entries []string
	for _, name := range written {
		name = list.cutExtension(name)
		if !slices.ContainsFunc(known, func(t Tool) bool { return t.Name == name }) {
			folded := foldToolName(name)
			if i := slices.IndexFunc(known, func(t Tool) bool { return t.Server == "" && foldToolName(t.Name) == folded }); i >= 0 {
				name = known[i].Name
			}
		}
		entries = append(entries, name, mcpSpelling(name))
		if name == names.SearchTool { // What it finds is called through CallTool.
			entries = append(entries, names.CallTool)
		}
	}
	list.patterns = entries
	list.mcp = policy.Only(policy.Rule{Key: toolsKey, ToolRule: true}, entries...)
	return list
}

func newDenyList(written []string) toolList {
	list := toolList{folded: map[string]bool{}}
	var entries, lower []string
	for _, name := range written {
		name = list.cutExtension(name)
		list.folded[foldToolName(name)] = true
		entries = append(entries, name, mcpSpelling(name))
		lower = append(lower, strings.ToLower(mcpSpelling(name)))
	}
	// Whoever takes the shell away means Pi's other shell too.
	list.folded["powershell"] = list.folded["powershell"] || list.folded["bash"]
	list.patterns = entries
	list.lower = lower
	list.mcp = mcpDenies(policy.Rule{Key: disallowedKey}, written)
	return list
}

// cutExtension reads ext:EXTENSION/TOOL as that tool, and notes ext:EXTENSION as all of its tools.
func (l *toolList) cutExtension(name string) string {
	rest, ok := strings.CutPrefix(name, "ext:")
	if !ok {
		return name
	}
	if strings.HasPrefix(rest, "@") { // the scope of an npm package
		_, rest, _ = strings.Cut(rest, "/")
	}
	if _, tool, ok := strings.Cut(rest, "/"); ok && !names.HasWildcard(tool) {
		return tool
	}
	l.extensions = append(l.extensions, strings.ToLower(strings.TrimSuffix(rest, "/*")))
	return name
}

func (l toolList) has(t Tool) bool {
	if len(l.patterns) == 0 { // Most agents write no list, and there may be thousands of tools.
		return false
	}
	if l.folded[foldToolName(t.Name)] || slices.ContainsFunc(l.extensions, t.comesFrom) {
		return true
	}
	if t.Server == "" {
		matches := func(name string) func(string) bool {
			return func(pattern string) bool { return names.Match(pattern, name) }
		}
		return slices.ContainsFunc(l.patterns, matches(t.Name)) || slices.ContainsFunc(l.lower, matches(strings.ToLower(t.Name)))
	}
	isDenyList := l.folded != nil
	return (l.mcp.Action(t.identity()) == policy.Deny) == isDenyList
}

func (t Tool) comesFrom(extension string) bool {
	parts := strings.FieldsFunc(strings.ToLower(t.Source), func(r rune) bool { return strings.ContainsRune(`/\:@ `, r) })
	return slices.ContainsFunc(parts, func(part string) bool {
		return part == extension || part == extension+".ts" || part == extension+".js"
	})
}

// mcpSpelling rewrites mcp:SERVER and mcp:SERVER/TOOL, which some Pi runtimes use.
func mcpSpelling(name string) string {
	rest, ok := strings.CutPrefix(name, "mcp:")
	if !ok {
		return name
	}
	if server, tool, ok := strings.Cut(rest, "/"); ok {
		return server + ":" + tool
	}
	return names.PiPrefix + rest
}

// foldToolName gives WebSearch and web_search one spelling, and Claude Code's tools Pi's names.
func foldToolName(name string) string {
	switch folded := policy.Letters(name); folded {
	case "glob":
		return "find"
	case "multiedit":
		return "edit"
	default:
		return folded
	}
}
