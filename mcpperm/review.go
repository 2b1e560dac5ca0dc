package mcpperm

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

// A Review is what is worth telling the author of the policies.
type Review struct {
	// Rules are those of every scope and every agent.
	Rules []Rule
	// Problems do not work as they were written: files that cannot be
	// understood, mistyped actions, and rules that can never decide.
	Problems []Problem
	// UnknownServers are rules that name no configured server, one for each name in a file.
	UnknownServers []Problem
}

// Review examines the policies of both scopes, and of every agent.
func (m *Manager) Review(caller Caller) Review {
	var review Review
	policies, err := m.everyPolicy(caller)
	if err != nil {
		review.Problems = append(review.Problems, problem.From(err))
	}
	seen := map[*layer]bool{}
	for _, p := range policies {
		layers := p.layers()
		for i, l := range layers {
			if !seen[l] {
				seen[l] = true
				review.addLayer(stack{layers: layers[:i+1], servers: p.servers})
			}
		}
	}
	return review
}

// everyPolicy returns the policy with no agent, and then each agent's.
func (m *Manager) everyPolicy(caller Caller) ([]*Policy, error) {
	global, project := agentfile.Global(m.workspace.Dirs), agentfile.Project(m.workspace.Dirs)
	inGlobal, globalErr := global.IDs()
	inProject, projectErr := project.IDs()
	agents := slices.Concat([]string{""}, inGlobal, inProject)
	slices.Sort(agents)
	var policies []*Policy
	for _, caller.Agent = range slices.Compact(agents) {
		policies = append(policies, m.policy(caller, func(name string) []*layer { return m.agentLayers(name, global, project) }))
	}
	return policies, cmp.Or(globalErr, projectErr)
}

// addLayer reviews the top layer of s. Those above it are left out, since
// overriding a lower scope is what they are for.
func (r *Review) addLayer(s stack) {
	top := s.layers[len(s.layers)-1]
	r.Rules, r.Problems = append(r.Rules, top.rules...), append(r.Problems, top.allProblems()...)
	for _, m := range top.index().matchers {
		// A key beside "mcp" may be meant for Pi's own tools, and decide there.
		if m.ToolRule && !m.wildcard && boundServer(s.servers, m) == "" || top.fallback != nil && *top.fallback == *m.Rule {
			continue
		}
		if winner := s.alwaysBeatenBy(m); winner != nil {
			r.Problems = append(r.Problems, m.problem(
				"the rule "+strconv.Quote(m.Pattern)+" can never decide: "+winner.String()+" overrides it",
				"put broad rules first and their exceptions after them, or remove one of the two"))
		}
	}
	r.UnknownServers = append(r.UnknownServers, unknownServersIn(s.servers, top.index().matchers)...)
}

// alwaysBeatenBy returns a rule that beats m, unless m ever has its way.
func (s stack) alwaysBeatenBy(m *matcher) (winner *Rule) {
	for op := range typicalOperations(s.servers, m, typicalServers(s.servers, m)) {
		o := s.evaluate(op)
		if o.action == m.Action {
			return nil
		}
		if winner == nil && slices.Contains(o.matched, m.Rule) {
			winner = o.rule
		}
	}
	return winner
}

func unknownServer(name string, rules []Rule) Problem {
	first := rules[0]
	if len(rules) > 1 {
		return first.problem(
			fmt.Sprintf("the rule %q and %d more name the server %q, which is not configured", first.Pattern, len(rules)-1, name),
			"correct the name, or remove the rules if the server is gone")
	}
	next := "correct the name, or remove the rule if the server is gone"
	if first.Pattern == name {
		next = "correct the name; if it is a tool's, " + strconv.Quote("*:"+name) + " says so"
	}
	return first.problem("the rule "+strconv.Quote(first.Pattern)+" names no configured server", next)
}

// unknownServersIn returns one problem for each name that rules take for a
// server's, at the first of them.
func unknownServersIn(servers *names.Servers, rules []*matcher) []Problem {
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
	var problems []Problem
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
func serverNamedBy(servers *names.Servers, m *matcher) string {
	name := namedServer(m.cleaned)
	if name == "" && !m.ToolRule && m.cleaned != everyCall && !strings.ContainsAny(m.cleaned, "_"+names.Wildcards) {
		name = m.cleaned
	}
	if owner, _ := servers.Owner(m.cleaned); owner != "" && (!strings.Contains(m.cleaned, ":") || strings.Contains(owner, ":")) {
		return ""
	}
	return name
}

// UnknownServers reports those of the rules that name no configured server.
func (p *Policy) UnknownServers(rules []Rule) []Problem {
	return unknownServersIn(p.servers, newIndex(rules).matchers)
}

// Unmatched reports the rules that match no tool, given the tools of each server
// that has been listed. A rule that names one tool is most likely mistyped. A
// pattern may be meant for tools that are yet to come.
func (p *Policy) Unmatched(rules []Rule, tools map[string][]Invocation) (named, patterns []Problem) {
	x, matched, known := newIndex(rules), map[*matcher]bool{}, map[string][]string{}
	for server, list := range tools {
		for _, tool := range list {
			c := newCall(tool.resolve(p), p.servers)
			known[server], known[""] = append(known[server], c.tool.Name), append(known[""], c.tool.Name)
			for _, i := range x.candidates(c.words()) {
				matched[x.matchers[i]] = matched[x.matchers[i]] || c.mayBeNamedBy(x.matchers[i])
			}
		}
	}
	if len(tools) < len(p.servers.Names()) {
		delete(known, "") // A pattern for any server may match on one that has not been listed.
	}
	slices.Sort(known[""])
	for _, m := range x.matchers {
		server, tool := p.servers.Owner(m.cleaned)
		if server == "" && !m.ToolRule && !isDiscoveryTarget(m.cleaned) {
			tool = m.cleaned[strings.IndexByte(m.cleaned, ':')+1:]
		}
		if matched[m] || tool == "" || known[server] == nil {
			continue
		}
		const mostSuggestions = 100 // each of which compares with every tool
		next := "see the names with extension-settings mcp tools"
		if len(named)+len(patterns) < mostSuggestions {
			next = cmp.Or(spelling.Suggest(tool, known[server]), next)
		}
		found := m.problem("the rule "+strconv.Quote(m.Pattern)+" matches no tool of "+cmp.Or(server, "any server"), next)
		if m.wildcard || server == "" {
			patterns = append(patterns, found)
		} else {
			named = append(named, found)
		}
	}
	return named, patterns
}
