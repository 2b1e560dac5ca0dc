package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

// This file carries over the restrictions that other programs keep apart from a
// server's entry, so that importing a server does not set it free. They can only
// tighten, so a project's count even if it is not trusted.

// programRules are what one file says about the servers of its program, wherever they are defined.
type programRules struct {
	// off are switches, which one in mcp.json overrules. Each names a server.
	off []policy.Rule
	// banned servers stay off. So do servers that an allowed list leaves out.
	banned  []serverFilter
	allowed *allowedServers
	// lists are restrictions of their own. In each, the last rule that matches decides.
	lists [][]policy.Rule
	// ranked rules make one list with the rules of the program's other files, in the order of their ranks.
	ranked []rankedRule
	// noResources says where reading resources is denied, if it is.
	noResources *policy.Rule
}

type rankedRule struct {
	policy.Rule
	rank int
}

// inherit gives a server the restrictions in other programs' settings. All of
// them hold for a server that the program knows, and for any other server only the rules that name it.
func (c *Config) inherit(d *draft, mentions []entry) {
	shared := map[string][]rankedRule{}
	for _, f := range slices.Backward(c.files) {
		known := c.programKnows(f, mentions)
		restrict := func(rules []policy.Rule) {
			if !known {
				rules = slices.DeleteFunc(slices.Clone(rules), func(rule policy.Rule) bool { return !namesServer(rule, d.Name) })
			}
			d.tools.restrict(rules)
		}
		for _, list := range f.lists {
			restrict(list)
		}
		if known && c.counts(f) {
			shared[f.importName] = append(shared[f.importName], f.ranked...)
		} else {
			restrict(inOrderOfRank(f.ranked))
		}
		if known && f.noResources != nil {
			d.ExposeResources = false
			d.tools.resourcesAt = *f.noResources
		}
		c.applyFilters(d, f, known)
		if f.unread != nil && (known || f.mayMention(d.Name)) {
			c.unread[d.Name] = f.unread
		}
	}
	for _, program := range ImportNames() {
		d.tools.restrict(inOrderOfRank(shared[program]))
	}
}

// applyFilters keeps a server off if the file bans it, or leaves it out of the servers that its program may use.
func (c *Config) applyFilters(d *draft, f *file, known bool) {
	for _, filter := range f.banned {
		if filter.matches(&d.Server) {
			d.keepOff(filter.at)
		}
	}
	if known && f.allowed != nil && !c.admits(f, &d.Server) {
		d.keepOff(f.allowed.at)
	}
}

func inOrderOfRank(ranked []rankedRule) []policy.Rule {
	var rules []policy.Rule
	for _, r := range slices.SortedStableFunc(slices.Values(ranked), func(a, b rankedRule) int { return cmp.Compare(a.rank, b.rank) }) {
		rules = append(rules, r.Rule)
	}
	return rules
}

// inheritSwitches switches an imported server off if its own program has.
func (c *Config) inheritSwitches(d *draft, definition entry, mentions []entry) {
	for _, f := range c.files {
		if definition.file.importName == "" || !c.programKnows(f, mentions) {
			continue
		}
		for _, rule := range f.off {
			d.switchOffIf(strings.EqualFold(rule.Pattern, d.Name), rule)
		}
	}
}

// programKnows reports whether the file's program has one of a server's entries.
func (c *Config) programKnows(f *file, mentions []entry) bool {
	return slices.ContainsFunc(mentions, func(e entry) bool { return c.shareProgram(f, e.file) })
}

func (c *Config) shareProgram(a, b *file) bool {
	return slices.ContainsFunc(c.programs[a.Path], func(program string) bool { return slices.Contains(c.programs[b.Path], program) })
}

// adapterReads reports whether the file is imported as one of pi-mcp-adapter's, which mcp.json then is too.
func (c *Config) adapterReads(f *file) bool {
	return slices.Contains(c.imports, adapter) && (f.importName == "" || slices.Contains(c.programs[f.Path], adapter))
}

// namesServer reports whether a pattern starts with the server's name, in any program's spelling.
func namesServer(rule policy.Rule, server string) bool {
	pattern := strings.ToLower(names.Sanitize(rule.Pattern)) + "_"
	start := strings.ToLower(names.Sanitize(server)) + "_"
	return strings.HasPrefix(pattern, start) || strings.HasPrefix(pattern, names.PiPrefix+start)
}

// mayConcern is false for a rule about another server, or about another program's own tools.
func mayConcern(rule policy.Rule, server string) bool {
	anyServer := strings.HasPrefix(strings.TrimPrefix(rule.Pattern, names.PiPrefix), "*")
	return !rule.ToolRule || anyServer || namesServer(rule, server)
}

// amongOwnTools marks rules from a list that also has that program's own tools, such as "read".
func amongOwnTools(rules []policy.Rule) []policy.Rule {
	for i := range rules {
		rules[i].ToolRule = true
	}
	return rules
}
