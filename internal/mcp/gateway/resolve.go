package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// resolve finds the tool that goes by a name: SERVER:TOOL, an alias from
// [Gateway.Tools], or any other spelling. It may have to list a server.
func (g *Gateway) resolve(ctx context.Context, now snapshot, name string) (Target, error) {
	if strings.Contains(name, ":") {
		t, _ := now.Config.Spellings.Split(name)
		return Target{t.Server, t.Name}, nil
	}
	unprefixed := func(s *pool.Server) bool { return s.Definition().Prefix == "" }
	t := g.currentCatalog().Named(name)
	if t != nil && t.Server.Prefix != "" {
		return TargetOf(t), nil
	}
	if target, ok := g.refusedAlias(now, name); ok && t == nil {
		return target, nil
	}
	servers := now.Config.Spellings
	guess := servers.Guess(name)
	candidates := slices.DeleteFunc(g.reachable(now), func(s *pool.Server) bool {
		return !servers.MayHaveAlias(s.Name(), name) && s.Name() != guess.Server
	})
	pending := startListings(candidates)
	if slices.ContainsFunc(candidates, unprefixed) {
		pending.await(ctx, StartupWait) // Several servers may have the name; the fastest must not win.
	}
	for {
		changed := g.Changed()
		done := pending.done()
		if t := g.currentCatalog().Named(name); t != nil {
			return TargetOf(t), nil
		}
		if done {
			return g.resolveSpelling(now, name, guess, pending.unavailable())
		}
		if err := broadcast.Wait(ctx, changed); err != nil {
			return Target{}, err
		}
	}
}

// refusedAlias returns the tool that the alias name stands for, and whether a call of it
// is certain to be refused. It starts no server.
func (g *Gateway) refusedAlias(now snapshot, name string) (Target, bool) {
	cfg := now.Config
	t, ok := cfg.Spellings.CutAlias(name)
	server := cfg.Find(t.Server)
	if !ok || server == nil {
		return Target{}, false
	}
	return Target{t.Server, t.Name}, !now.Offers(t)
}

// resolveSpelling finds the one tool that has name among its spellings.
func (g *Gateway) resolveSpelling(now snapshot, name string, guess names.Tool, missing []Unavailable) (Target, error) {
	if s := g.pool.Server(guess.Server); s != nil && !names.HasWildcard(name) {
		tools := slices.DeleteFunc(s.Listing().Names(), func(tool string) bool {
			return !policy.Names(name, names.Tool{Server: guess.Server, Name: tool})
		})
		switch {
		case slices.Contains(tools, guess.Name):
			return Target{guess.Server, guess.Name}, nil
		case len(tools) == 1 && name != names.PrefixMCP.Of(guess.Server):
			return Target{guess.Server, tools[0]}, nil
		}
	}
	if guess.Server != "" && now.Config.Find(guess.Server) != nil && !now.Offers(guess) {
		return Target{guess.Server, guess.Name}, nil // Its refusal says more than "no such tool".
	}
	if len(missing) > 0 {
		return Target{}, fmt.Errorf("cannot look for the tool %.200q: %w", name, missing[0].Err)
	}
	return Target{}, g.noSuchTool(now, name)
}

// noSuchTool returns the error for an unknown tool. It suggests only tools that the
// caller may see.
func (g *Gateway) noSuchTool(now snapshot, name string) error {
	var known []string
	for _, t := range g.tools(now) {
		if strings.Contains(name, ":") {
			known = append(known, TargetOf(t).String())
		} else {
			known = append(known, t.Name)
		}
	}
	if suggestion := spelling.Suggest(name, known); suggestion != "" {
		return authz.Unavailable("there is no tool %.200q; %s", name, suggestion)
	}
	return authz.Unavailable("there is no tool %.200q", name)
}

// Describe returns the tool that goes by a name, if the caller may see it.
func (g *Gateway) Describe(ctx context.Context, caller Caller, name string) (*catalog.Tool, error) {
	now := g.begin(caller)
	target, err := g.resolve(ctx, now, name)
	if err == nil {
		err = g.List(ctx, caller, target.Server)
	}
	if err != nil {
		return nil, err
	}
	for _, t := range g.ToolsOf(caller, target.Server) {
		if t.OriginalName == target.Tool {
			return t, nil
		}
	}
	return nil, g.noSuchTool(now, name)
}
