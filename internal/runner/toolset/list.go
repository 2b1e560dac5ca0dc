package toolset

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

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
			folded := agentfile.FoldToolName(name)
			if i := slices.IndexFunc(known, func(t Tool) bool { return t.Server == "" && agentfile.FoldToolName(t.Name) == folded }); i >= 0 {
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
		list.folded[agentfile.FoldToolName(name)] = true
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
	if l.folded[agentfile.FoldToolName(t.Name)] || slices.ContainsFunc(l.extensions, t.comesFrom) {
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
