package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
)

// tunnel carries a subagent's session inside its parent's connection. The host generates
// the key and records which agent it belongs to, so no message can claim another agent's
// rules.
type tunnel struct {
	key      string
	parent   *session
	incoming chan []byte
	closed   <-chan struct{}
}

type tunnelMessage struct {
	Session string          `json:"session"`
	Message json.RawMessage `json:"message"`
}

func (t *tunnel) Receive() ([]byte, error) {
	select {
	case message := <-t.incoming:
		return message, nil
	case <-t.closed:
		return nil, io.EOF
	}
}

func (t *tunnel) Send(ctx context.Context, m jsonrpc.Message) error {
	return jsonrpc.Notify(ctx, t.parent.conn, "subagents/message", tunnelMessage{t.key, m.Append(nil)})
}

func (p *subagentsPart) receive(m tunnelMessage) {
	value, _ := p.tunnels.Load(m.Session)
	if t, open := value.(*tunnel); open {
		select {
		case t.incoming <- m.Message:
		case <-t.closed:
		}
	}
}

// runSession asks parent's bridge to create the run's session, and serves the session
// until it ends.
func (p *subagentsPart) runSession(ctx context.Context, parent *session, run *runner.Run) error {
	served, stop := context.WithCancel(parent.ctx)
	t := &tunnel{key: rand.Text(), parent: parent, incoming: make(chan []byte), closed: served.Done()}
	p.tunnels.Store(t.key, t)
	s, plans := p.newSession(served, t, run)
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.conn.Run(served) }) // A tunnel cannot fail to be read.

	err := p.host.ws.MakeOwnFolder()
	if err == nil && run.MayWrite() { // Any other run has no shell, and need not wait for the disk.
		err = authz.SaveShellRules(run.Spec().Conversation, s.caller(callContext{}).Caller)
	}
	if err == nil {
		_, err = jsonrpc.Call[any](ctx, s.conn, "run", map[string]any{"spec": run.Spec(), "parts": plans})
	}
	parent.notify("subagents/dispose", t.key)
	stop()
	serving.Wait()
	p.tunnels.Delete(t.key)
	if errors.Is(err, jsonrpc.ErrClosed) {
		return runner.ErrClosed
	}
	return err
}

// newSession returns a subagent's session, and the plans of the parts that its bridge attaches.
func (p *subagentsPart) newSession(ctx context.Context, t *tunnel, run *runner.Run) (*session, map[bridge.Part]any) {
	s := newSession()
	s.connect(t)
	s.ctx = ctx
	s.hello = t.parent.hello
	s.agent = run.Spec().Agent
	s.base = t.parent.base
	s.base = s.base.Restricted(run.Restrictions()...)
	s.prompts = prompt.NewQueue(run)

	plans := map[bridge.Part]any{}
	for _, name := range p.host.running {
		switch {
		case name == bridge.Subagents, name == bridge.Gateway && !run.Spec().MCP:
			continue
		case name == bridge.Gateway:
			plans[name] = p.host.gateway.planFor(s.caller(callContext{}))
		default:
			plans[name] = p.host.part(name).plan(ctx)
		}
		p.host.part(name).attach(s)
	}
	p.host.attachChanges(s)
	attachRun(s, run)
	return s, plans
}

func attachRun(s *session, run *runner.Run) {
	s.notifications["event"] = run.Observe
	s.notifications["note"] = jsonrpc.Listen(run.Note)
	s.calls["stopped"] = jsonrpc.Handle(func(ctx context.Context, _ any) (struct{}, error) {
		select {
		case <-run.Stopped():
		case <-ctx.Done():
		}
		return struct{}{}, nil
	})
	s.calls["endTurn"] = jsonrpc.Handle(func(_ context.Context, calledTools bool) (runner.Directive, error) {
		return run.EndTurn(calledTools)
	})
	s.calls["fallback"] = jsonrpc.Handle(func(context.Context, any) (*runner.Choice, error) { return run.Fallback(), nil })
	s.calls["askParent"] = jsonrpc.Handle(func(_ context.Context, question string) (string, error) { return run.AskParent(question) })
	s.calls["notifyParent"] = jsonrpc.Handle(func(_ context.Context, message string) (string, error) {
		return run.NotifyParent(message)
	})
	s.calls["dialog"] = jsonrpc.Handle(func(ctx context.Context, d runner.Dialog) (*string, error) {
		return run.ShowDialog(ctx, d), nil
	})
	s.calls["unusedExtensions"] = jsonrpc.Handle(func(_ context.Context, loaded []toolset.Instance) ([]string, error) {
		return run.UnusedExtensions(loaded), nil
	})
	s.calls["checkTool"] = jsonrpc.Handle(func(_ context.Context, tool toolset.Tool) (struct{}, error) {
		return struct{}{}, run.CheckTool(tool)
	})
	s.calls["checkWrite"] = jsonrpc.Handle(func(_ context.Context, path string) (struct{}, error) {
		return struct{}{}, run.CheckWrite(path)
	})
	s.calls["originals"] = jsonrpc.Handle(func(_ context.Context, copies []string) ([]string, error) {
		return run.Originals(copies)
	})
	s.calls["takeLock"] = jsonrpc.Handle(func(ctx context.Context, _ any) (struct{}, error) { return struct{}{}, run.TakeLock(ctx) })
}

// mcpTools is [runner.Options.MCPTools].
func (p *subagentsPart) mcpTools(
	ctx context.Context, agent string, list []string,
) (tools []toolset.Tool, unlisted map[string]string) {
	unlisted = map[string]string{}
	caller := gateway.Caller{Caller: authz.Caller{Caller: policy.Caller{Agent: agent}}}
	servers := p.host.authorizer.Config().Servers
	if !p.host.runs(bridge.Gateway) { // Pi's own MCP lists its servers in each session.
		for _, server := range servers {
			if server.Enabled {
				unlisted[server.Name] = names.PiPrefix + server.Name
			}
		}
		return tools, unlisted
	}
	g := p.host.gateway.open()
	if len(list) > 0 {
		var wanted []string
		for _, server := range list {
			wanted = append(wanted, server+":*")
		}
		only := policy.Only(policy.Rule{Key: "tools", ToolRule: true}, wanted...)
		g.Discover(ctx, gateway.Caller{Caller: caller.Restricted(only)})
	}
	for _, status := range g.Statuses(caller) {
		if status.Listing == nil && gateway.Reachable(status.State) {
			unlisted[status.Server.Name] = status.Server.Prefix
		}
	}
	// A tool that the agent's rules deny exists all the same.
	seen := map[string]bool{}
	for _, t := range append(g.Tools(gateway.Caller{}), g.Tools(caller)...) {
		if !seen[t.Name] {
			seen[t.Name] = true
			tools = append(tools, toolset.Tool{
				Name: t.Name, Active: t.Direct, ReadOnly: names.ReadOnly(t.Hints), Server: t.Server.Name, OriginalName: t.OriginalName,
			})
		}
	}
	for _, name := range []string{names.SearchTool, names.CallTool} {
		tools = append(tools, toolset.Tool{Name: name, Active: len(servers) > 0})
	}
	return tools, unlisted
}
