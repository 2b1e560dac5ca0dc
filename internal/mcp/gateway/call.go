package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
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
}

// A Result is what a server answered.
type Result struct {
	Raw  json.RawMessage
	toon bool
}

// Encoded is the result as toonEncode has it.
func (r Result) Encoded() json.RawMessage {
	if r.toon {
		return result.TOON(r.Raw)
	}
	return r.Raw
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
	request := g.identify(call)
	permit, err := g.authorizer.Authorize(ctx, caller.Caller, request)
	if err != nil {
		return Result{}, err
	}
	s := g.pool.Server(call.Server)
	if s == nil {
		permit.Finish(authz.ServerUnavailable)
		return Result{}, authz.Unavailable("MCP server %q is switched off", call.Server)
	}

	var raw json.RawMessage
	outcome := authz.ServerUnavailable
	err = s.Use(ctx, func(conn pool.Conn) error {
		definition, err := g.findTool(ctx, caller, s, call.Target)
		if err != nil {
			return err
		}
		if listed := g.identify(call); !sameTool(listed.Tool, request.Tool) {
			// Connecting has told us more. The person need not answer twice, but a deny holds.
			caller.Yes = caller.Yes || permit.Decision.By == mcpperm.ByUser
			if permit, err = g.authorizer.Authorize(ctx, caller.Caller, listed); err != nil {
				return err
			}
		}
		outcome, permit.Redact = authz.CallFailed, conn.Redact
		raw, err = send(ctx, conn, definition, call, caller)
		return err
	})
	if permit == nil {
		return Result{}, err
	}
	outcome = outcomeOf(ctx, raw, err, outcome)
	permit.Finish(outcome)
	if outcome == authz.NoSuchTool {
		return Result{}, err
	}
	counted := stats.Call{Server: call.Server, Tool: call.Tool, Proxy: call.Proxy}
	if outcome != authz.Succeeded {
		counted.ErrorCode = string(outcome)
	}
	current.stats.Record(counted)
	return Result{raw, s.Definition().TOON}, s.Explain(err)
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
	d := g.authorizer.Decide(caller.Caller, g.identify(Call{Target: target, Arguments: arguments}))
	if d.Server == byName.Server && d.Tool == byName.Tool {
		d.Targets = byName.Targets // These have the name as it was asked for.
	}
	return d, err
}

// identify returns the call with all that is known of its tool now.
func (g *Gateway) identify(call Call) authz.Call {
	request := authz.Call{Tool: names.Tool{Server: call.Server, Name: call.Tool}, Arguments: call.Arguments}
	if s := g.pool.Server(call.Server); s != nil {
		if t := g.catalogFor(s).Of(s.Listing().Find(call.Tool)); t != nil {
			request.Tool, request.Description = t.Identity(), t.Description
		}
	}
	return request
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
func (g *Gateway) findTool(ctx context.Context, caller Caller, s *pool.Server, target Target) (*pool.ToolDefinition, error) {
	definition, err := s.FindTool(ctx, target.Tool)
	if err == nil && (definition == nil || definition.URI != "" && !s.Definition().ExposeResources) {
		return nil, g.noSuchTool(caller, target.String())
	}
	return definition, err
}

func send(ctx context.Context, conn pool.Conn, definition *pool.ToolDefinition, call Call, caller Caller) (json.RawMessage, error) {
	listener := client.Caller{Progress: call.Progress}
	if caller.Elicit != nil {
		listener.Elicit = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			return caller.Elicit(ctx, call.Server, params)
		}
	}
	if definition.URI == "" {
		return conn.CallTool(ctx, definition.OriginalName, call.Arguments, listener)
	}
	raw, err := conn.ReadResource(ctx, definition.Address(), listener)
	if err != nil {
		return nil, err
	}
	return result.FromResource(raw), nil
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
