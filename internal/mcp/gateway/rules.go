package gateway

// This file has the edits and checks of the policy that need the servers' tools.

import (
	"context"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

// knownTools returns every callable name, hidden or not, of each server that has a
// listing.
func (g *Gateway) knownTools() map[string][]names.Tool {
	known := g.currentCatalog()
	tools := map[string][]names.Tool{}
	for _, s := range g.pool.Servers() {
		listing := s.Listing()
		for _, name := range append(listing.Names(), listing.Unlisted()...) {
			tool, _ := identity(known, s, listing, name)
			tools[s.Name()] = append(tools[s.Name()], tool)
		}
	}
	return tools
}

// CheckRules is [policy.Policy.CheckRules] for the tools in the cache. It starts nothing.
func (g *Gateway) CheckRules(rules []policy.Rule) policy.Check {
	return g.begin(Caller{}).CheckRules(rules, g.knownTools())
}

// Advice is [policy.Manager.Advice] for the tools in the cache. It starts nothing.
func (g *Gateway) Advice(rule policy.Rule) []string {
	return g.authorizer.Rules().Advice(g.begin(Caller{}).Config.Policy, rule, g.knownTools())
}

// Preview returns what would be decided for a call now, and once the rule is saved. It starts nothing.
func (g *Gateway) Preview(call Call, rule policy.Rule) (now policy.Decision, allowedAfter bool) {
	view := g.begin(Caller{})
	identified := g.identify(call).Call
	return view.Decide(identified), view.WouldAllow(rule, identified)
}

// AddRule saves a rule and returns lines that describe its effect. If the rule has
// conditions, it lists the rule's server to check them.
func (g *Gateway) AddRule(ctx context.Context, rule policy.Rule) ([]string, error) {
	saved, err := g.authorizer.Rules().AddRule(rule)
	if err != nil {
		return nil, err
	}
	if pattern, _, hasConditions := strings.Cut(rule.Pattern, "("); hasConditions {
		ctx, cancel := context.WithTimeout(ctx, StartupWait)
		defer cancel()
		server, _ := g.Config().Spellings.Owner(strings.TrimSpace(pattern))
		_ = g.List(ctx, Caller{}, server) // Without its tools there is only less advice.
	}
	return append([]string{"Saved " + saved.String()}, g.Advice(saved)...), nil
}

// Confine saves a limit that restricts a server to a folder or to NAME=GLOB, and returns
// lines that describe the effect on each tool. It starts the server to get its current
// tools.
func (g *Gateway) Confine(ctx context.Context, server, limit string, scope policy.Scope) ([]string, error) {
	now := g.begin(Caller{})
	s, err := g.reach(now, server)
	if err != nil {
		return nil, err
	}
	if err := s.ListLive(ctx); err != nil {
		return nil, fmt.Errorf("nothing was saved, since the tools cannot be listed: %w", s.Explain(err))
	}
	tools := g.knownTools()[server]
	rule, err := now.Confinement(server, tools, limit, scope)
	if err != nil {
		return nil, err
	}
	saved, err := g.authorizer.Rules().AddRule(rule)
	if err != nil {
		return nil, err
	}
	return append([]string{"Saved " + saved.String()}, g.begin(Caller{}).Coverage(saved, tools)...), nil
}
