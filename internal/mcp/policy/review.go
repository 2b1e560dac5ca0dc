package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// Review lists what the author of the policies should know about them.
type Review struct {
	// Rules are those of every scope and every agent.
	Rules []Rule
	// Problems do not work as they were written: files that cannot be
	// understood, mistyped actions, and rules that can never decide.
	Problems []problem.Problem
	// UnknownServers are rules that name no configured server, one for each name in a file.
	UnknownServers []problem.Problem
}

// Review examines the policies of both scopes, and of every agent.
func (m *Manager) Review(configuration *Configuration) Review {
	var review Review
	policies, err := m.everyPolicy(configuration)
	if err != nil {
		review.Problems = append(review.Problems, problem.From(err))
	}
	seen := map[*layer]bool{}
	for _, p := range policies {
		for _, l := range p.layers() {
			if !seen[l] {
				seen[l] = true
				review.addLayer(l, configuration.Spellings)
			}
		}
	}
	return review
}

// everyPolicy returns the policy with no agent, and then each agent's.
func (m *Manager) everyPolicy(configuration *Configuration) ([]*Policy, error) {
	global := agentfile.Global(m.workspace.Dirs)
	project := agentfile.Project(m.workspace.Dirs)
	inGlobal, globalErr := global.IDs()
	inProject, projectErr := project.IDs()
	agents := slices.Concat([]string{""}, inGlobal, inProject)
	slices.Sort(agents)
	var policies []*Policy
	layersOf := func(name string) []*layer { return m.agentLayers(name, global, project) }
	for _, agent := range slices.Compact(agents) {
		policies = append(policies, m.policy(configuration, Caller{Agent: agent}, layersOf))
	}
	return policies, cmp.Or(globalErr, projectErr)
}

// addLayer reviews one file. Higher scopes are left out, since overriding a lower one is what they are for.
func (r *Review) addLayer(l *layer, servers *names.Servers) {
	r.Rules = append(r.Rules, l.rules...)
	r.Problems = append(r.Problems, l.allProblems()...)
	x := l.index()
	position := make(map[*pattern]int, len(x.patterns))
	for i, p := range x.patterns {
		position[p] = i
	}
	for _, p := range x.patterns {
		// A key beside "mcp" may be meant for Pi's own tools, and decide there.
		if !p.mayNameMCPTool(servers) || l.fallback != nil && *l.fallback == *p.Rule {
			continue
		}
		beats := func(later *pattern) bool {
			wins := later.Action < p.Action || liftsEverywhere(later, p, servers)
			return position[later] > position[p] && wins && later.covers(p, servers)
		}
		candidates := x.candidates(wordsOf(p.area(servers).mode, p.cleaned))
		if i := slices.IndexFunc(candidates, beats); i >= 0 {
			r.Problems = append(r.Problems, p.problem(
				"the rule "+strconv.Quote(p.Pattern)+" can never decide: "+candidates[i].String()+" overrides it",
				"put broad rules first and their exceptions after them, or remove one of the two"))
		}
	}
	r.UnknownServers = append(r.UnknownServers, unknownServersIn(servers, x.patterns)...)
}

func unknownServer(name string, rules []Rule) problem.Problem {
	first := rules[0]
	if len(rules) > 1 {
		return first.problem(
			fmt.Sprintf("the rule %q and %d more name the server %q, which is not configured", first.Pattern, len(rules)-1, name),
			"correct the name, unless another extension provides that server")
	}
	next := "correct the name, unless another extension provides that server"
	if first.Pattern == name {
		next = "correct the name; if it is a tool's, " + strconv.Quote("*:"+name) + " says so"
	}
	return first.problem("the rule "+strconv.Quote(first.Pattern)+" names no configured server", next)
}

// unknownServersIn returns one problem for each name that rules take for a
// server's, at the first of them.
func unknownServersIn(servers *names.Servers, rules []*pattern) []problem.Problem {
	var order []string
	naming := map[string][]Rule{}
	for _, m := range rules {
		if name := serverNamedBy(servers, m); name != "" {
			if naming[name] == nil {
				order = append(order, name)
			}
			naming[name] = append(naming[name], *m.Rule)
		}
	}
	var problems []problem.Problem
	configured := servers.Names()
	for _, name := range order {
		matches := func(server string) bool {
			return slices.ContainsFunc(servers.Forms(server), func(form string) bool { return names.Match(name, form) })
		}
		if name != "*" && !slices.ContainsFunc(configured, matches) {
			p := unknownServer(name, naming[name])
			p.Next = strings.TrimSpace(spelling.Suggest(name, configured) + " " + p.Next)
			problems = append(problems, p)
		}
	}
	return problems
}

// serverNamedBy returns what the rule takes for a server's name, or "" if it has
// none or plainly starts with a configured one.
func serverNamedBy(servers *names.Servers, m *pattern) string {
	name := namedServer(m.cleaned)
	if name == "" && !m.ToolRule && m.cleaned != everyCall && !strings.ContainsAny(m.cleaned, "_"+names.Wildcards) {
		name = m.cleaned
	}
	if owner, _ := servers.Owner(m.cleaned); owner != "" && (!strings.Contains(m.cleaned, ":") || strings.Contains(owner, ":")) {
		return ""
	}
	return name
}

// Check is the result of comparing rules with the servers' tools.
type Check struct {
	// Mistakes are most likely slips: a rule for one tool that does not exist, or a
	// condition on an argument that no tool has.
	Mistakes []problem.Problem
	// Unused are patterns that match no tool. They may be meant for tools that are yet to come.
	Unused []problem.Problem
}

// CheckRules compares rules with the tools of each server that has been listed.
func (p *Policy) CheckRules(rules []Rule, tools map[string][]names.Tool) Check {
	servers := p.configuration.Spellings
	x := newIndex(rules)
	matched := map[*pattern][]*spelled{}
	// known has the names of each server's tools, and under "" those of all servers.
	known := map[string][]string{}
	for server, list := range tools {
		for _, tool := range list {
			known[server] = append(known[server], tool.Name)
			known[""] = append(known[""], tool.Name)
			s := spell(p.resolve(Call{Tool: tool}), servers)
			for _, rule := range x.candidates(s.words()) {
				if (matched[rule] == nil || rule.conditions != nil) && s.mayBeNamedBy(rule) {
					matched[rule] = append(matched[rule], s)
				}
			}
		}
	}
	if len(tools) < len(servers.Names()) {
		delete(known, "") // A pattern for any server may match on one that has not been listed.
	}
	slices.Sort(known[""])
	var check Check
	for _, rule := range x.patterns {
		if matched[rule] == nil {
			check.addUnmatched(rule, servers, known)
		} else {
			check.addConditions(rule, matched[rule])
		}
	}
	return check
}

func (c *Check) addUnmatched(rule *pattern, servers *names.Servers, known map[string][]string) {
	server, tool := servers.Owner(rule.cleaned)
	if server == "" && !rule.ToolRule && !isDiscoveryTarget(rule.cleaned) {
		tool = rule.cleaned[strings.IndexByte(rule.cleaned, ':')+1:]
	}
	if tool == "" || known[server] == nil {
		return
	}
	const mostSuggestions = 100 // each of which compares with every tool
	next := "see the names with extension-settings mcp tools"
	if len(c.Mistakes)+len(c.Unused) < mostSuggestions {
		next = cmp.Or(spelling.Suggest(tool, known[server]), next)
	}
	found := rule.problem("the rule "+strconv.Quote(rule.Pattern)+" matches no tool of "+cmp.Or(server, "any server"), next)
	if rule.wildcard || server == "" {
		c.Unused = append(c.Unused, found)
	} else {
		c.Mistakes = append(c.Mistakes, found)
	}
}

// addConditions reports a condition that can hold for none of the tools that its rule matches.
func (c *Check) addConditions(rule *pattern, matched []*spelled) {
	tools := make([]names.Tool, len(matched))
	for i, s := range matched {
		tools[i] = s.tool
	}
	quoted := "the rule " + strconv.Quote(rule.Pattern)
	for _, condition := range rule.conditions {
		var mistake string
		switch {
		case condition.hint == readOnly && !slices.ContainsFunc(tools, func(t names.Tool) bool { return names.ReadOnly(t.Hints) }):
			server := rule.area(matched[0].servers).server
			c.Unused = append(c.Unused, rule.problem(quoted+" matches nothing, since no such tool is marked read-only",
				fmt.Sprintf("name the tools that only read, such as %s:get_* and %[1]s:list_*", server)))
		case condition.hint != "":
		case condition.bare:
			for _, s := range matched {
				mistake = cmp.Or(mistake, condition.missingEquals(s, rule))
			}
		case !condition.isForAnyArgument() && rule.namesServer(matched[0].servers):
			mistake = condition.undeclaredAmong(tools)
		}
		if mistake != "" {
			c.Mistakes = append(c.Mistakes,
				rule.problem(quoted+" cannot work: "+mistake, "correct it; until then, "+rule.effectOfMistake(condition)))
		}
	}
}

func (p *pattern) effectOfMistake(c condition) string {
	switch {
	case p.Action == Allow:
		return "it allows nothing"
	case p.Action == Deny && c.negated:
		return "all calls of those tools are refused"
	}
	return "all calls of those tools are asked about"
}
