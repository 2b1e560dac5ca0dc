package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
)

// ErrUnavailable is in the error for a tool that does not exist, or that the
// configuration hides or switches off.
var ErrUnavailable = errors.New("the tool is not available")

type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, ErrUnavailable} }

func noSuchTool(name string) error {
	return unavailable{fmt.Errorf("there is no tool %.200q", name)}
}

// A Target is a tool by its true server and its own name.
type Target struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

// TargetOf returns the target of a tool in the catalog.
func TargetOf(t *catalog.Tool) Target { return Target{t.Server.Name, t.Own} }

func (t Target) String() string { return t.Server + ":" + t.Tool }

// Resolve finds the tool that goes by a name from [Gateway.Tools], or that is
// written SERVER:TOOL. For the former it may have to list a server.
func (g *Gateway) Resolve(ctx context.Context, caller Caller, name string) (Target, error) {
	if strings.Contains(name, ":") {
		return g.setup.Load().split(name), nil
	}
	if target, ok := g.lookUp(name); ok {
		return target, nil
	}
	if target, ok := g.refusedUnder(caller, name); ok {
		return target, nil
	}
	pending := g.startListings(g.mayOffer(caller, name))
	if !strings.Contains(name, "__") {
		pending.await(ctx, Patience) // Several may have it, and the quickest is not the one meant.
	}
	for {
		changed, done := g.Changed(), pending.done()
		if target, ok := g.lookUp(name); ok {
			return target, nil
		}
		if done {
			return Target{}, missing(name, pending.gaps())
		}
		if err := await(ctx, changed); err != nil {
			return Target{}, err
		}
	}
}

func (g *Gateway) lookUp(name string) (Target, bool) {
	if t := g.currentCatalog().Named(name); t != nil {
		return TargetOf(t), true
	}
	return Target{}, false
}

// split takes the longest name of a server that fits, since one may hold a colon.
func (s *setup) split(reference string) Target {
	server, _, _ := strings.Cut(reference, ":")
	for _, name := range s.names {
		if len(name) > len(server) && strings.HasPrefix(reference, name+":") {
			server = name
		}
	}
	return Target{server, reference[len(server)+1:]}
}

// refusedUnder returns the tool that name plainly stands for, if a call of it is
// sure to be refused. No server has to be started to find that out.
func (g *Gateway) refusedUnder(caller Caller, name string) (Target, bool) {
	var refused []Target
	policy := g.policy(caller)
	for _, server := range g.Config().Servers {
		own, fits := strings.CutPrefix(name, catalog.Lead(server.Prefix))
		switch {
		case !fits:
		case server.Enabled && server.Exposure(own) != config.Hidden && !policy.Denies(server.Name, own):
			return Target{}, false
		case server.Prefix != "":
			refused = append(refused, Target{server.Name, own})
		}
	}
	if len(refused) == 0 {
		return Target{}, false
	}
	return refused[0], true
}

func (g *Gateway) mayOffer(caller Caller, name string) []*server {
	return slices.DeleteFunc(g.reachable(caller), func(s *server) bool {
		return !catalog.MayName(s.definition.Load().Prefix, name)
	})
}

// missing blames a server that could have had the tool, if one failed.
func missing(name string, gaps []Gap) error {
	if len(gaps) > 0 {
		return fmt.Errorf("cannot look for the tool %.200q: %w", name, gaps[0].Err)
	}
	return noSuchTool(name)
}

// enabled returns the server of that name, or why it cannot be used.
func (s *setup) enabled(name string) (*server, error) {
	if server := s.server(name); server != nil {
		return server, nil
	}
	if _, err := s.cfg.Server(name); err != nil {
		return nil, err
	}
	return nil, unavailable{fmt.Errorf("MCP server %q is switched off", name)}
}
