package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// A Caller is someone who uses the gateway. The zero value is the user's own
// session, with nobody there to ask.
type Caller struct {
	// Agent names the agent whose rules count too.
	Agent string
	// ClaimedAgents are those of [mcpperm.Caller].
	ClaimedAgents []string
	// Ask asks a person for permission.
	Ask mcpperm.Asker
	// Yes consents beforehand, as --yes does.
	Yes bool
	// Elicit answers a server's elicitation/create.
	Elicit func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
}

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

// Call is the one way to a tool: it has the call authorized, then connects, and
// sends it once. A tool's own failure is a result. The error is a
// [*mcpperm.Refusal], holds [ErrUnavailable], or says why no answer came.
func (g *Gateway) Call(ctx context.Context, caller Caller, call Call) (Result, error) {
	s, err := g.authorize(ctx, caller, call)
	if err != nil {
		return Result{}, err
	}
	raw, code, err := s.call(ctx, caller, call)
	if errors.Is(err, ErrUnavailable) {
		return Result{}, err
	}
	if err != nil && ctx.Err() != nil {
		code = "cancelled"
	}
	g.setup.Load().stats.Record(stats.Call{Server: call.Server, Tool: call.Tool, Proxy: call.Proxy, ErrorCode: code})
	return Result{raw, s.definition.Load().TOON}, s.explain(err)
}

func (g *Gateway) authorize(ctx context.Context, caller Caller, call Call) (*server, error) {
	current := g.setup.Load()
	s, err := current.enabled(call.Server)
	if err != nil {
		return nil, err
	}
	if call.Tool == "" || s.definition.Load().Exposure(call.Tool) == config.Hidden {
		return nil, noSuchTool(call.String())
	}
	return s, g.options.Permissions.Authorize(ctx, mcpperm.Request{
		Caller:    current.permissionCaller(caller),
		Subject:   mcpperm.Tool{Server: call.Server, Name: call.Tool},
		Arguments: call.Arguments,
		Ask:       caller.Ask,
		Yes:       caller.Yes,
	})
}

// call also returns the code under which a failure is counted.
func (s *server) call(ctx context.Context, caller Caller, call Call) (_ json.RawMessage, code string, _ error) {
	c, err := s.acquire(ctx, true)
	if err != nil {
		return nil, errorCode(err, "server_unavailable"), err
	}
	defer s.release(c)
	offer, err := s.offer(ctx, call.Target)
	if err != nil {
		return nil, errorCode(err, "server_unavailable"), err
	}
	raw, err := s.send(ctx, c.client, offer, call, caller)
	switch {
	case errors.Is(err, client.ErrSignIn):
		s.setFailure(err)
		fallthrough
	case err != nil:
		return nil, errorCode(err, "call_failed"), err
	case result.IsError(raw):
		code = "tool_error"
	}
	s.signedIn()
	return raw, code, nil
}

// offer finds a tool in the listing, which it reads again before giving up.
// What a server does not list is never sent: it might take the name for another.
func (s *server) offer(ctx context.Context, target Target) (*catalog.Offer, error) {
	offer := s.offers().Find(target.Tool)
	// A gateway that lasts lists every new connection anyway.
	if known := offer != nil && offer.Callable(); !known || !s.gateway.started.Load() && s.offers().Stale() {
		if err := s.reread(ctx); err != nil && !known {
			return nil, err
		}
		offer = s.offers().Find(target.Tool)
	}
	if offer == nil || catalog.Exposure(s.definition.Load(), offer) == config.Hidden {
		return nil, noSuchTool(target.String())
	}
	return offer, nil
}

func (s *server) send(ctx context.Context, c conn, offer *catalog.Offer, call Call, caller Caller) (json.RawMessage, error) {
	listener := client.Caller{Progress: call.Progress}
	if caller.Elicit != nil {
		listener.Elicit = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			return caller.Elicit(ctx, s.name, params)
		}
	}
	if offer.URI == "" {
		return c.CallTool(ctx, offer.Own, call.Arguments, listener)
	}
	raw, err := c.ReadResource(ctx, offer.Address(), listener)
	if err != nil {
		return nil, err
	}
	return result.FromResource(raw), nil
}

// signedIn notes that a call got through.
func (s *server) signedIn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.failure, client.ErrSignIn) {
		s.failure = nil
		s.gateway.changed.Notify()
	}
}

func errorCode(err error, otherwise string) string {
	switch {
	case errors.Is(err, client.ErrSignIn):
		return "auth_required"
	case errors.Is(err, client.ErrTimeout):
		return "timeout"
	}
	return otherwise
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
