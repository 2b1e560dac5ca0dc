package host

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt/form"
)

// A gatewaySession is one Pi's use of the gateway.
type gatewaySession struct {
	*session
	part      *gatewayPart
	following sync.Once
	// complaints are the problems of half-edited files that have been shown.
	complaints sync.Map
}

func (s *gatewaySession) caller(c circumstances) gateway.Caller {
	request := s.permissionRequest(c)
	caller := gateway.Caller{Agent: request.Agent, ClaimedAgents: request.ClaimedAgents, Ask: request.Ask, Yes: request.Yes}
	if s.hello.HasUI {
		caller.Elicit = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
			return form.Fill(ctx, s.prompts, server, params)
		}
	}
	return caller
}

// open returns the gateway, and from then on tells the bridge of each change.
func (s *gatewaySession) open() (*gateway.Gateway, error) {
	g, err := s.part.open()
	if err == nil {
		s.following.Do(func() { go s.follow(g, g.Changed()) })
	}
	return g, err
}

func (s *gatewaySession) follow(g *gateway.Gateway, changed <-chan struct{}) {
	for {
		select {
		case <-changed:
			changed = g.Changed()
			_ = s.conn.Notify(s.ctx, "gateway/changed", nil) // It fails only at the session's end.
		case <-s.ctx.Done():
			return
		}
	}
}

type syncParams struct {
	Registered []config.Registration `json:"registered"`
	// Reserved are the names of Pi's tools that are not ours.
	Reserved []string `json:"reserved"`
	// Prompt says that a request to the model follows, which needs the direct tools.
	Prompt bool `json:"prompt"`
}

// sync takes in what only Pi knows, and any change to the files. A subagent has
// the servers of its parent.
func (s *gatewaySession) sync(ctx context.Context, params syncParams) (struct{}, error) {
	if s.agent == "" {
		s.part.register(params.Registered)
		s.reload()
	}
	g, err := s.open()
	if err != nil {
		return struct{}{}, err
	}
	if s.agent == "" {
		g.Reserve(params.Reserved)
	}
	if params.Prompt {
		g.AwaitDirect(ctx, s.caller(circumstances{}), gateway.Patience)
	}
	return struct{}{}, nil
}

func (s *gatewaySession) reload() {
	for _, p := range s.part.reload() {
		if _, told := s.complaints.LoadOrStore(p, true); !told {
			s.warn(p)
		}
	}
}

type viewParams struct {
	circumstances
	// Known has the revision of each server's tools that the bridge holds.
	Known map[string]uint32 `json:"known"`
}

func (s *gatewaySession) view(_ context.Context, params viewParams) (gatewayView, error) {
	g, err := s.open()
	if err != nil {
		return gatewayView{}, err
	}
	view := viewOf(g, s.caller(params.circumstances), params.Known)
	if s.agent != "" {
		view.Footer, view.Problems = "", nil
	}
	return view, nil
}

func (s *gatewaySession) discover(ctx context.Context, c circumstances) (struct{}, error) {
	g, err := s.open()
	if err == nil {
		g.Discover(ctx, s.caller(c))
	}
	return struct{}{}, err
}

type searchParams struct {
	circumstances
	Query string `json:"query"`
}

type searchAnswer struct {
	Text  string   `json:"text"`
	Names []string `json:"names"`
}

func (s *gatewaySession) search(ctx context.Context, params searchParams) (searchAnswer, error) {
	g, err := s.open()
	if err != nil {
		return searchAnswer{}, err
	}
	answer := searchAnswer{Names: []string{}}
	answer.Text = g.Search(ctx, s.caller(params.circumstances), params.Query).Text(func(t *catalog.Tool) string {
		answer.Names = append(answer.Names, t.Name)
		return "- " + t.Name + ": " + printable.FirstLine(t.Description, 160)
	})
	return answer, nil
}

type callParams struct {
	circumstances
	gateway.Target
	ID        string          `json:"id"`
	Arguments json.RawMessage `json:"arguments"`
	// ForScript says that another tool calls, and gets the result as it came.
	ForScript bool `json:"forScript"`
}

// call answers with MCP's result for a script, and with Pi's for a model.
func (s *gatewaySession) call(ctx context.Context, request *jsonrpc.Request) (json.RawMessage, error) {
	var params callParams
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return nil, err
	}
	g, err := s.open()
	if err != nil {
		return nil, err
	}
	answer, err := g.Call(ctx, s.caller(params.circumstances), gateway.Call{
		Target:    params.Target,
		Arguments: params.Arguments,
		Progress: func(progress json.RawMessage) {
			_ = jsonrpc.Notify(ctx, s.conn, "gateway/progress", map[string]string{"id": params.ID, "text": gateway.ProgressText(progress)})
		},
	})
	s.explainRefusal(err)
	if params.ForScript {
		return answer.Raw, err
	}
	if err != nil {
		answer.Raw = result.Error(err.Error())
	}
	isError := strconv.FormatBool(result.IsError(answer.Raw))
	return slices.Concat([]byte(`{"isError":`+isError+`,"content":`), g.Guard().Content(answer.Encoded()), []byte("}")), nil
}
