package mcpperm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Review is what is worth telling the author of the policies.
type Review struct {
	// Problems do not work as they were written: files that cannot be
	// understood, mistyped actions, and rules that can never decide.
	Problems []Problem
	// UnknownServers are rules that name no configured server, one for each name in a file.
	UnknownServers []Problem
	// Incompatible is what makes pi-permission-system ignore a whole file.
	Incompatible []Problem
	// UnknownKeys do the same in its version 20.7, but a later one may know them.
	UnknownKeys []Problem
	// MissingHandover says that, for want of any [Manager.Handovers], it stops calls that the mcp rules allow.
	MissingHandover []Problem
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
	for _, scope := range []Scope{Global, Project} {
		if document, err := jsonfile.Read(configFile(m.dirs, scope)); err == nil {
			review.checkSchema(document)
		}
	}
	if len(m.Handovers()) == 0 {
		review.suggestHandover(m.Policy(caller), configFile(m.dirs, Global).Path)
	}
	return review
}

// everyPolicy returns the policy with no agent, and then each agent's.
func (m *Manager) everyPolicy(caller Caller) ([]*Policy, error) {
	global, project := agentfile.Global(m.dirs), agentfile.Project(m.dirs)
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
	r.Problems = append(r.Problems, top.problems()...)
	for i := range top.plain().matchers {
		m := &top.plain().matchers[i]
		if winner := s.alwaysBeatenBy(m); winner != nil {
			r.Problems = append(r.Problems, m.problem(
				"the rule "+strconv.Quote(m.Pattern)+" can never decide: "+winner.String()+" overrides it",
				"put broad rules first and their exceptions after them, or remove one of the two"))
		}
	}
	r.UnknownServers = append(r.UnknownServers, s.servers.unknownServersIn(top.rules)...)
}

// alwaysBeatenBy returns a rule that beats m, unless m ever has its way.
func (s stack) alwaysBeatenBy(m *matcher) (winner *Rule) {
	for op := range typicalOperations(m, s.servers.typicalServers(m)) {
		o := s.weigh(op)
		if o.action == m.Action {
			return nil
		}
		if winner == nil && slices.Contains(o.matched, m.Rule) {
			winner = o.rule
		}
	}
	return winner
}

// unknownServersIn returns one problem for each name that rules take for a
// server's, at the first of them.
func (l *serverList) unknownServersIn(rules []Rule) []Problem {
	var names []string
	naming := map[string][]Rule{}
	for _, rule := range rules {
		if name := l.serverNamedBy(rule); name != "" {
			if naming[name] == nil {
				names = append(names, name)
			}
			naming[name] = append(naming[name], rule)
		}
	}
	var problems []Problem
	for _, name := range names {
		if name != "*" && !l.anyMatches(name) {
			problems = append(problems, unknownServer(name, naming[name]))
		}
	}
	return problems
}

// serverNamedBy returns what the rule takes for a server's name, or "" if it has
// none or plainly starts with a configured one.
func (l *serverList) serverNamedBy(rule Rule) string {
	name := namedServer(rule.Pattern)
	if name == "" && !rule.ToolRule && rule.Pattern != everyCall && !strings.ContainsAny(rule.Pattern, "_"+names.Wildcards) {
		name = rule.Pattern
	}
	if name != "" && !strings.Contains(rule.Pattern, ":") && l.owner(rule.Pattern) != "" {
		return ""
	}
	return name
}

func (l *serverList) anyMatches(pattern string) bool {
	return slices.ContainsFunc(l.servers, func(s serverName) bool {
		return names.Match(pattern, s.configured) || names.Match(pattern, s.sanitized)
	})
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
