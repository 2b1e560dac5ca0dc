package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// Caller is a user of the gateway, such as a session or a subagent.
type Caller struct {
	authz.Caller
	// Elicit answers a server's elicitation/create.
	Elicit func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
}

// Target identifies a tool by its server and the name that the server gave it.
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
	// Name, if it is set, takes the place of Target. It is the tool's name in any spelling.
	Name string `json:"-"`
	// Arguments are a JSON object, or nil.
	Arguments json.RawMessage `json:"arguments"`
	// Proxy says that the call comes through CallTool.
	Proxy bool `json:"proxy"`
	// Progress, if set, receives the params of each notifications/progress.
	Progress func(params json.RawMessage) `json:"-"`

	// alwaysList lists a server whose tools are unknown, even if no user can approve the
	// call.
	alwaysList bool
}

// A Result is what a server answered.
type Result struct {
	// Raw is the result of a tool as it came, or that for a resource or a prompt in the same form.
	Raw json.RawMessage
	// Original is the result of resources/read or prompts/get as it came, or nil.
	Original json.RawMessage
	// Tool is the tool that was called, or nil if it is not in the catalog.
	Tool *catalog.Tool

	toon bool
	// filtered says that a jq filter will read the result.
	filtered bool
	// reader names the tool that can follow the result's links, if it has any.
	reader string
	// restarted says that the server was stopped for being idle, since the call before.
	restarted bool
}

const restartNote = "Note: this server was stopped while idle and has started again, " +
	"so what it held in memory, such as an open page, is gone."

// Encoded is the result as a model should get it: see [result.ForModel], and toonEncode.
func (r Result) Encoded() json.RawMessage {
	complete := result.ForModel
	if r.filtered {
		complete = result.ForFilter
	}
	encoded := complete(r.Raw)
	if r.toon {
		encoded = result.TOON(encoded)
	}
	if r.reader != "" {
		encoded = result.WithText(encoded, "To read a linked resource, call "+r.reader+` with its "uri".`)
	}
	if r.restarted {
		encoded = result.WithText(encoded, restartNote)
	}
	return encoded
}

// Call authorizes a tool call and sends it, at most once. Every call goes through it. A
// failure that the tool reports is a result, not an error. The error is a
// [*policy.Refusal], wraps [authz.ErrUnavailable], or says why the server did not
// answer.
func (g *Gateway) Call(ctx context.Context, caller Caller, call Call) (Result, error) {
	now := g.begin(caller)
	r, err := g.prepare(ctx, now, call)
	if err != nil {
		if r.server != nil && r.asked.Tool != "" {
			now.setup.record(r.asked, now.Undecided(r.Call), outcomeOf(ctx, nil, err, authz.ServerUnavailable))
		}
		return Result{}, err
	}
	if err := checkRequired(now, r); err != nil {
		return Result{}, err
	}
	turns := g.turnsOf(r.asked.Server)
	writesBefore := turns.writes.Load()
	permit, err := now.Authorize(ctx, r.Call)
	if err != nil {
		return Result{}, err
	}
	if r.server == nil {
		permit.Finish(authz.ServerUnavailable)
		return Result{}, authz.Unavailable("MCP server %q is switched off", r.asked.Server)
	}

	var answer Result
	outcome := authz.ServerUnavailable
	err = r.server.Use(ctx, func(conn pool.Conn) error {
		definition, err := g.findTool(ctx, now, r)
		if err != nil {
			return err
		}
		if permit.Decision.ReadsPaths {
			endTurn, err := turns.take(ctx, r.Tool)
			if err != nil {
				return err
			}
			defer endTurn()
		}
		hasNewListing := r.server.Listing() != r.listing // The server has started since, or has changed its tools.
		pathsMayHaveMoved := permit.Decision.ReadsPaths && turns.writes.Load() != writesBefore
		if hasNewListing || pathsMayHaveMoved {
			r, permit, err = g.reconsider(ctx, now, r, permit)
			if err != nil {
				return err
			}
		}
		outcome = authz.CallFailed
		permit.Start(conn.Redact)
		answer, err = g.send(ctx, caller, now, conn, definition, r)
		return err
	})
	if permit == nil {
		return Result{}, err
	}
	outcome = outcomeOf(ctx, answer.Raw, err, outcome)
	now.setup.record(r.asked, permit, outcome)
	if outcome == authz.NoSuchTool {
		return Result{}, err
	}
	answer.Tool = r.tool
	answer.restarted = err == nil && r.server.TakeIdleStop()
	answer.toon = r.server.Definition().TOON
	answer.reader = g.readerOfLinks(now, r.server, answer.Raw)
	return answer, r.server.Explain(err)
}

// reconsider authorizes a call again after the server's listing or its files have changed. The user is
// not asked twice about the same tool and arguments, but a deny rule still applies. The
// permit is nil if the call is refused.
func (g *Gateway) reconsider(ctx context.Context, now snapshot, old request, permit *authz.Permit) (request, *authz.Permit, error) {
	r := g.identify(old.asked)
	r.server = old.server
	sameHints := old.Tool.Hints == nil || maps.Equal(r.Tool.Hints, old.Tool.Hints)
	if permit.Decision.By == policy.ByUser && sameHints && bytes.Equal(r.Arguments, old.Arguments) {
		now.View = now.Consenting()
	}
	permit, err := now.Authorize(ctx, r.Call)
	return r, permit, err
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

// findTool returns the definition of the requested tool. A name that the server does not
// list is an error: the server might treat it as another tool's name.
func (g *Gateway) findTool(ctx context.Context, now snapshot, r request) (*pool.ToolDefinition, error) {
	s := r.server
	if r.needsLiveListing { // The connection may have been replaced while a question was open.
		if err := s.ListLive(ctx); err != nil {
			return nil, err
		}
	}
	definition, err := s.FindTool(ctx, r.asked.Tool)
	switch {
	case err != nil:
		return nil, err
	case definition == nil && s.Listing().Omitted[r.asked.Tool] != "":
		return nil, authz.Unavailable("the tool %.200q cannot be used: %s", r.asked.String(), s.Listing().Omitted[r.asked.Tool])
	case definition == nil:
		return nil, g.noSuchTool(now, r.asked.String())
	case definition.ReadsAnyResource:
		return definition, ensureResourcesListed(ctx, s, uriIn(r.Arguments))
	}
	return definition, nil
}

// send makes the MCP request for an authorized call: prompts/get, resources/read or
// tools/call.
func (g *Gateway) send(
	ctx context.Context, caller Caller, now snapshot, conn pool.Conn, definition *pool.ToolDefinition, r request,
) (answer Result, err error) {
	listener := client.Caller{Progress: r.asked.Progress}
	if caller.Elicit != nil {
		listener.Elicit = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			return caller.Elicit(ctx, r.asked.Server, params)
		}
	}
	switch {
	case definition.Prompt != nil:
		answer.Original, err = conn.GetPrompt(ctx, definition.Prompt.Name, r.Arguments, listener)
		answer.Raw = result.FromPrompt(answer.Original)
	case definition.URI != "":
		answer.Original, err = conn.ReadResource(ctx, definition.Address(), listener)
		answer.Raw = result.FromResource(answer.Original)
	case definition.ReadsAnyResource && uriIn(r.Arguments) == "":
		answer.Raw = result.FromText(g.resourceIndex(now, r.server))
	case definition.ReadsAnyResource:
		answer.Original, err = g.readByURI(ctx, now, r.server, conn, uriIn(r.Arguments), listener)
		answer.Raw = result.FromResource(answer.Original)
	default:
		answer.Raw, err = conn.CallTool(ctx, definition.OriginalName, r.Arguments, listener)
	}
	if err != nil {
		return Result{}, err
	}
	return answer, nil
}

// outcomeOf classifies a finished call for the log. Errors of no known kind get
// otherFailure.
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

var errNotAnObject = errors.New(`the arguments must be a JSON object, such as {"name":"value"}`)

// CheckArguments returns an error unless text is a JSON object.
func CheckArguments(text []byte) error {
	var members map[string]json.RawMessage
	err := json.Unmarshal(text, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the arguments are not valid JSON: %w, at byte %d", err, syntax.Offset)
	}
	if members == nil {
		return errNotAnObject
	}
	return nil
}

// ProgressText formats the params of notifications/progress as one short line.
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
