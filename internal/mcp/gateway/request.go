package gateway

// This file takes a call from its name to what the policy decides on. Calling,
// checking and finding a tool all start with [Gateway.prepare].

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/signature"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A request is a call with all that is known of its tool.
type request struct {
	// Call has the arguments as they will be sent.
	policy.Call
	asked Call
	// server is nil if the server is switched off, listing is nil if its tools are
	// unknown, and tool is nil if the listing has no such tool.
	server  *pool.Server
	listing *pool.Listing
	tool    *catalog.Tool
	// needsLiveListing says that the decision rests on the tool's hints or its schema.
	needsLiveListing bool
}

// prepare resolves a call's name, and lists the server if the decision depends on
// that. A server is not started for a call that its name alone rules out. With an
// error, the request still has whatever could be found out.
func (g *Gateway) prepare(ctx context.Context, now snapshot, call Call) (r request, err error) {
	if call.Arguments == nil {
		call.Arguments = []byte("{}")
	}
	if !rawjson.IsObject(strings.TrimSpace(rawjson.String(call.Arguments))) {
		return request{}, errNotAnObject
	}
	if call.Name != "" {
		call.Target, err = g.resolve(ctx, now, call.Name)
		if err != nil {
			return request{}, err
		}
	}
	r = g.identify(call)
	if _, err := now.Config.Server(call.Server); err != nil {
		return r, err
	}
	if call.Tool == "" {
		return r, g.noSuchTool(now, call.String())
	}
	conditional := now.HasConditions(r.Tool)
	cacheIsEnough := !conditional && r.listing != nil
	if r.server == nil || cacheIsEnough {
		return r, nil
	}
	byName := names.Tool{Server: call.Server, Name: call.Tool, Alias: r.Tool.Alias}
	// Conditions on arguments are checked against the running server's schema, not the cache.
	mayList := !r.server.IsLive() && now.MayStart(call.Server) && now.Offers(byName)
	if mayList && (conditional || worthListing(now, r)) {
		if err := r.server.ListLive(ctx); err != nil {
			unlisted := policy.Call{Tool: byName, Arguments: call.Arguments}
			return request{Call: unlisted, asked: call, server: r.server}, r.server.Explain(err)
		}
	}
	if r.server.Listing() != r.listing {
		r = g.identify(call)
	}
	r.needsLiveListing = conditional
	return r, nil
}

// worthListing reports whether to list a server with no listing before the call is
// decided. The approval dialog needs the tool's description. A call that shows no dialog
// lists the server later, when it is sent.
func worthListing(now snapshot, r request) bool {
	return r.asked.alwaysList || now.CanAsk() && now.Decide(r.Call).Action == policy.Ask
}

// identify returns the call with all that is known of its tool now. Its arguments
// are repaired here, so that what is decided on is what is sent.
func (g *Gateway) identify(call Call) request {
	r := request{asked: call, server: g.pool.Server(call.Server)}
	r.Tool = names.Tool{Server: call.Server, Name: call.Tool}
	r.Arguments = call.Arguments
	if r.server == nil {
		return r
	}
	r.listing = r.server.Listing()
	definition := r.listing.Find(call.Tool)
	if definition == nil {
		return r
	}
	known := g.catalogFor(r.server)
	r.Tool, r.tool = identity(known, r.server, r.listing, call.Tool)
	r.Description = definition.Description
	r.Arguments = schema.Repair(definition.Input, call.Arguments)
	if !definition.ReadsAnyResource || uriIn(call.Arguments) == "" {
		return r
	}
	uri := uriIn(call.Arguments)
	r.Arguments = policy.ReaderArguments(uri)
	resources, _ := r.listing.ResourcesAt(uri)
	for _, resource := range resources {
		tool, _ := identity(known, r.server, r.listing, resource.Tool)
		r.Resources = append(r.Resources, tool)
	}
	return r
}

// identity returns one of a listing's names as rules see it, and its entry in the catalog if it has one.
func identity(known *catalog.Catalog, s *pool.Server, listing *pool.Listing, name string) (names.Tool, *catalog.Tool) {
	tool := listing.Identify(s.Name(), name)
	// The listing may have been replaced just now. A name keeps its alias then.
	entry := cmp.Or(known.Of(listing.Find(name)), known.Of(s.Listing().Find(name)))
	if entry != nil {
		tool.Alias = entry.Name
	}
	return tool, entry
}

// checkRequired returns an error with the tool's whole schema if a call through
// CallTool lacks a required argument, and the caller may see the tool.
func checkRequired(now snapshot, r request) error {
	if !r.asked.Proxy || r.tool == nil {
		return nil
	}
	missing := signature.Missing(r.tool.Input, r.Arguments)
	if len(missing) == 0 || !now.Offers(r.Tool) {
		return nil
	}
	return fmt.Errorf("required arguments are missing: %s. %s", strings.Join(missing, ", "), Schema(r.tool))
}

// Check returns what [Gateway.Call] would decide, and sends nothing. It waits
// [StartupWait] at most for a server. If it finds no such tool, the error says
// why, and the decision is on the name alone.
func (g *Gateway) Check(ctx context.Context, caller Caller, input policy.Input, arguments json.RawMessage) (policy.Decision, error) {
	if arguments == nil {
		arguments = []byte("{}")
	}
	now := g.begin(caller)
	byName := now.Decide(policy.Call{Input: &input, Arguments: arguments})
	name := strings.TrimSpace(input.Tool)
	if name == "" {
		return byName, nil
	}
	call := Call{Target: Target{byName.Server, byName.Tool}, Arguments: arguments, alwaysList: true}
	if strings.TrimSpace(input.Server) == "" && !strings.Contains(name, ":") {
		call.Name = name
	}
	ctx, cancel := context.WithTimeoutCause(ctx, StartupWait, errors.New("the server is slow to start"))
	defer cancel()
	r, err := g.prepare(ctx, now, call)
	if r.Tool.Name == "" {
		return byName, err
	}
	d := now.Decide(r.Call)
	if d.Server == byName.Server && d.Tool == byName.Tool {
		d.Targets = byName.Targets // These have the name as it was asked for.
	}
	if err == nil && r.listing != nil && r.listing.Find(r.Tool.Name) == nil && now.MayStart(r.Tool.Server) {
		err = g.noSuchTool(now, r.asked.String())
	}
	return d, err
}

// Find looks up a tool by name for a caller that makes and authorizes the call
// separately. If the caller may not use the tool at all, Find logs and returns the
// refusal that [Gateway.Call] would give.
//
// offered means that the caller accepts only tools that it is known to be allowed to
// see. The policy is then not evaluated for a tool in the catalog.
func (g *Gateway) Find(
	ctx context.Context, caller Caller, name string, arguments json.RawMessage, offered bool,
) (*catalog.Tool, error) {
	now := g.begin(caller)
	r, err := g.prepare(ctx, now, Call{Name: name, Arguments: arguments, Proxy: true, alwaysList: true})
	if err != nil {
		return nil, err
	}
	if r.tool != nil && (offered || now.Offers(r.Tool)) {
		return r.tool, checkRequired(now, r)
	}
	if !now.Offers(r.Tool) {
		if _, err := now.Authorize(ctx, r.Call); err != nil {
			return nil, err
		}
	}
	return nil, g.noSuchTool(now, name)
}
