package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool/schema"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// A Caller is someone who uses the gateway.
type Caller struct {
	authz.Caller
	// Elicit answers a server's elicitation/create.
	Elicit func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
}

// A Target is a tool by its true server and its original name.
type Target struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

// TargetOf returns the target of a tool in the catalog.
func TargetOf(t *catalog.Tool) Target { return Target{t.Server.Name, t.OriginalName} }

func (t Target) String() string { return t.Server + ":" + t.Tool }

// A Call is one call of a tool.
type Call struct {
	Target
	// Arguments are a valid JSON object, or nil.
	Arguments json.RawMessage
	// Proxy says that the call comes through another tool.
	Proxy bool
	// Progress, if set, receives the params of each notifications/progress.
	Progress func(params json.RawMessage)
	// Defer, if set, gets the logging and counting of the call, and must run that.
	// It lets a caller that is sure to live on pass the result on first.
	Defer func(work func())
}

// A Result is what a server answered.
type Result struct {
	// Raw is the result of a tool as it came, or that for a resource or a prompt in the same form.
	Raw json.RawMessage
	// Original is the result of resources/read or prompts/get as it came, or nil.
	Original json.RawMessage

	toon bool
	// reader names the tool that can follow the result's links, if it has any.
	reader string
}

// Encoded is the result as a model should get it: see [result.ForModel], and toonEncode.
func (r Result) Encoded() json.RawMessage {
	encoded := result.ForModel(r.Raw)
	if r.toon {
		encoded = result.TOON(encoded)
	}
	if r.reader != "" {
		encoded = result.WithText(encoded, "To read a linked resource, call "+r.reader+` with its "uri".`)
	}
	return encoded
}

// Call is the one way to a tool: it has the call authorized, and sends it once.
// A tool's own failure is a result. The error is a [*mcpperm.Refusal], holds
// [authz.ErrUnavailable], or says why no answer came.
func (g *Gateway) Call(ctx context.Context, caller Caller, call Call) (Result, error) {
	current := g.reload()
	if _, err := current.config.Server(call.Server); err != nil {
		return Result{}, err
	}
	if call.Tool == "" {
		return Result{}, g.noSuchTool(caller, call.String())
	}
	if call.Arguments == nil {
		call.Arguments = []byte("{}")
	}
	if g.worthListing(caller, call) {
		if err := g.List(ctx, caller, call.Server); err != nil && !errors.Is(err, authz.ErrUnavailable) {
			return Result{}, err
		}
	}
	var granted grant
	if err := g.authorize(ctx, caller, call, &granted); err != nil {
		return Result{}, err
	}
	s := g.pool.Server(call.Server)
	if s == nil {
		granted.permit.Finish(authz.ServerUnavailable)
		return Result{}, authz.Unavailable("MCP server %q is switched off", call.Server)
	}

	var answer Result
	outcome := authz.ServerUnavailable
	err := s.Use(ctx, func(conn pool.Conn) error {
		definition, err := g.findTool(ctx, caller, s, call)
		if err != nil {
			return err
		}
		// Connecting may have told us more.
		if err := g.authorize(ctx, caller, call, &granted); err != nil {
			return err
		}
		outcome, granted.permit.Redact = authz.CallFailed, conn.Redact
		call.Arguments = granted.request.Arguments
		answer, err = g.send(ctx, caller, s, conn, definition, call)
		return err
	})
	if granted.permit == nil {
		return Result{}, err
	}
	outcome = outcomeOf(ctx, answer.Raw, err, outcome)
	if call.Defer == nil {
		current.record(call, granted.permit, outcome)
	} else {
		call.Defer(func() { current.record(call, granted.permit, outcome) })
	}
	if outcome == authz.NoSuchTool {
		return Result{}, err
	}
	answer.toon, answer.reader = s.Definition().TOON, g.readerOfLinks(caller, s, answer.Raw)
	return answer, s.Explain(err)
}

// record logs a call that has ended, and counts it if its tool exists.
func (s *setup) record(call Call, permit *authz.Permit, outcome authz.Outcome) {
	permit.Finish(outcome)
	if outcome == authz.NoSuchTool {
		return
	}
	counted := stats.Call{Server: call.Server, Tool: call.Tool, Proxy: call.Proxy}
	if outcome != authz.Succeeded {
		counted.ErrorCode = string(outcome)
	}
	s.stats.Record(counted)
}

// A grant is what has been authorized for one call so far.
type grant struct {
	request authz.Call
	permit  *authz.Permit // nil once the call has been refused
	// resources has the names of the listed resources that the call may read by URI.
	resources []string
}

// authorize brings a grant up to date with what is known of the call's tool now.
// The person need not answer twice for the same arguments, but a deny holds.
func (g *Gateway) authorize(ctx context.Context, caller Caller, call Call, granted *grant) (err error) {
	request := g.identify(call)
	sameArguments := granted.permit != nil && bytes.Equal(request.Arguments, granted.request.Arguments)
	caller.Yes = caller.Yes || sameArguments && granted.permit.Decision.By == mcpperm.ByUser
	resources := g.restrictedResources(caller, request)
	if len(resources) > 0 && resources[0].decision.Action == mcpperm.Deny { // Nobody is asked in vain.
		if _, err := g.authorizer.Authorize(ctx, caller.Caller, resources[0].request); err != nil {
			granted.permit = nil
			return err
		}
	}
	if !sameArguments || !sameTool(request.Tool, granted.request.Tool) {
		granted.request = request
		if granted.permit, err = g.authorizer.Authorize(ctx, caller.Caller, request); err != nil {
			return err
		}
	}
	for _, resource := range resources {
		if slices.Contains(granted.resources, resource.request.Tool.Name) {
			continue
		}
		caller.Yes = caller.Yes || granted.permit.Decision.By == mcpperm.ByUser
		if _, err := g.authorizer.Authorize(ctx, caller.Caller, resource.request); err != nil {
			granted.permit = nil
			return err
		}
		granted.resources = append(granted.resources, resource.request.Tool.Name)
	}
	return nil
}

// Check returns what [Gateway.Call] would decide, and sends nothing. For that it
// lists a server whose tools are not known, waiting for [StartupWait] at most.
// If it finds no such tool, the error says why, and the decision is on the name alone.
func (g *Gateway) Check(ctx context.Context, caller Caller, asked mcpperm.Call, arguments json.RawMessage) (mcpperm.Decision, error) {
	if arguments == nil {
		arguments = []byte("{}")
	}
	byName := g.authorizer.Decide(caller.Caller, authz.Call{Subject: asked, Arguments: arguments})
	if strings.TrimSpace(asked.Tool) == "" {
		return byName, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, StartupWait, errors.New("the server is slow to start"))
	defer cancel()
	target, err := Target{byName.Server, byName.Tool}, error(nil)
	if strings.TrimSpace(asked.Server) == "" && !strings.Contains(asked.Tool, ":") {
		if target, err = g.Resolve(ctx, caller, strings.TrimSpace(asked.Tool)); err != nil {
			return byName, err
		}
	}
	switch s, unreachable := g.reach(caller, target.Server); {
	case unreachable != nil && !errors.Is(unreachable, authz.ErrUnavailable):
		return byName, unreachable
	case unreachable != nil:
	case s.Listing() == nil && byName.Action == mcpperm.Deny && !g.authorizer.View(caller.Caller).UsesHints():
	case s.Listing() == nil && s.Refresh().Wait(ctx) != nil:
		err = s.Explain(cmp.Or(s.Status().Err, context.Cause(ctx)))
	case s.Listing().Find(target.Tool) == nil:
		err = g.noSuchTool(caller, target.String())
	}
	request := g.identify(Call{Target: target, Arguments: arguments})
	d := g.authorizer.Decide(caller.Caller, request)
	if resources := g.restrictedResources(caller, request); len(resources) > 0 && d.Action != mcpperm.Deny {
		d = resources[0].decision
	}
	if d.Server == byName.Server && d.Tool == byName.Tool {
		d.Targets = byName.Targets // These have the name as it was asked for.
	}
	return d, err
}

// identify returns the call with all that is known of its tool now. Its arguments
// are repaired here, so that what is decided on is what is sent.
func (g *Gateway) identify(call Call) authz.Call {
	request := authz.Call{Tool: names.Tool{Server: call.Server, Name: call.Tool}, Arguments: call.Arguments}
	s := g.pool.Server(call.Server)
	if s == nil {
		return request
	}
	listing := s.Listing()
	definition := listing.Find(call.Tool)
	if definition == nil {
		return request
	}
	request.Tool, request.Description = g.identity(s, listing, call.Tool), definition.Description
	request.Arguments = schema.Repair(definition.Input, call.Arguments)
	if !definition.ReadsAnyResource {
		return request
	}
	if uri := uriIn(call.Arguments); uri != "" {
		request.Arguments = readArguments(uri)
	}
	return request
}

// identity returns one of a listing's names as rules see it.
func (g *Gateway) identity(s *pool.Server, listing *pool.Listing, name string) names.Tool {
	tool, known := listing.Identify(s.Name(), name), g.catalogFor(s)
	// The listing may have been replaced just now. A name keeps its alias then.
	for _, definition := range []*pool.ToolDefinition{s.Listing().Find(name), listing.Find(name)} {
		if t := known.Of(definition); t != nil {
			tool.Alias = t.Name
		}
	}
	return tool
}

func sameTool(a, b names.Tool) bool {
	return a.Alias == b.Alias && maps.Equal(a.Hints, b.Hints) && len(a.FormCounts) == len(b.FormCounts)
}

// worthListing reports whether a server with no listing should be started
// before a call is decided. It should not if the call is sure to be refused.
func (g *Gateway) worthListing(caller Caller, call Call) bool {
	if s := g.pool.Server(call.Server); s == nil || s.Listing() != nil {
		return false
	}
	request, view := g.identify(call), g.authorizer.View(caller.Caller)
	if view.UsesHints() {
		return view.Offers(request.Tool)
	}
	return g.authorizer.Decide(caller.Caller, request).Action == mcpperm.Ask && caller.Prompter != nil
}

// findTool never returns a tool that the server does not list: the server might
// take its name for another's.
func (g *Gateway) findTool(ctx context.Context, caller Caller, s *pool.Server, call Call) (*pool.ToolDefinition, error) {
	definition, err := s.FindTool(ctx, call.Tool)
	switch {
	case err != nil:
		return nil, err
	case definition == nil && s.Listing().Omitted[call.Tool] != "":
		return nil, authz.Unavailable("the tool %.200q cannot be used: %s", call.String(), s.Listing().Omitted[call.Tool])
	case definition == nil:
		return nil, g.noSuchTool(caller, call.String())
	case definition.ReadsAnyResource:
		return definition, knowResourcesAt(ctx, s, uriIn(call.Arguments))
	}
	return definition, nil
}

func (g *Gateway) send(ctx context.Context, caller Caller, s *pool.Server, conn pool.Conn, definition *pool.ToolDefinition, call Call) (answer Result, err error) {
	listener := client.Caller{Progress: call.Progress}
	if caller.Elicit != nil {
		listener.Elicit = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			return caller.Elicit(ctx, call.Server, params)
		}
	}
	switch {
	case definition.Prompt != nil:
		answer.Original, err = conn.GetPrompt(ctx, definition.Prompt.Name, call.Arguments, listener)
		answer.Raw = result.FromPrompt(answer.Original)
	case definition.URI != "":
		answer.Original, err = conn.ReadResource(ctx, definition.Address(), listener)
		answer.Raw = result.FromResource(answer.Original)
	case definition.ReadsAnyResource && uriIn(call.Arguments) == "":
		answer.Raw = result.FromText(g.resourceIndex(caller, s))
	case definition.ReadsAnyResource:
		answer.Original, err = g.readByURI(ctx, caller, s, conn, uriIn(call.Arguments), listener)
		answer.Raw = result.FromResource(answer.Original)
	default:
		answer.Raw, err = conn.CallTool(ctx, definition.OriginalName, call.Arguments, listener)
	}
	if err != nil {
		return Result{}, err
	}
	return answer, nil
}

func outcomeOf(ctx context.Context, raw json.RawMessage, err error, otherFailure authz.Outcome) authz.Outcome {
	switch {
	case err == nil && result.IsError(raw):
		return authz.ToolError
	case err == nil:
		return authz.Succeeded
	case errors.Is(err, authz.ErrUnavailable):
		return authz.NoSuchTool
	case ctx.Err() != nil:
		return authz.Cancelled
	case errors.Is(err, client.ErrSignIn):
		return authz.SignInNeeded
	case errors.Is(err, client.ErrTimeout):
		return authz.TimedOut
	}
	return otherFailure
}

// CheckArguments returns an error unless text is a JSON object.
func CheckArguments(text []byte) error {
	var members map[string]json.RawMessage
	err := json.Unmarshal(text, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the arguments are not valid JSON: %w, at byte %d", err, syntax.Offset)
	} else if members == nil {
		return errors.New(`the arguments must be a JSON object, such as {"name":"value"}`)
	}
	return nil
}

// ProgressText words the params of notifications/progress in one short line.
func ProgressText(params json.RawMessage) string {
	progress := gjson.ParseBytes(params)
	amount := progress.Get("progress").String()
	if total := progress.Get("total"); total.Type == gjson.Number {
		amount += " of " + total.String()
	}
	if message := progress.Get("message").Str; message != "" {
		amount = message + " (" + amount + ")"
	}
	return printable.FirstLine(amount, 200)
}
