package host

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

// A listener is a private address at which a child's bridge joins the host. Only
// this user can open it. Each platform has its listen.
type listener interface {
	address() string
	// accept fails once the listener is closed.
	accept() (io.ReadWriteCloser, error)
	close()
}

// admit opens a listener for one child, and returns the environment that leads to it.
// Whoever comes through is that agent, so a child cannot claim another's rules.
// The first to come is the child itself, and is passed to register; any other is
// a Pi that the child started from its shell.
func (p *subagentsPart) admit(agent string, hasUI bool, register func(*session)) (env []string, leave func(), err error) {
	d, err := listen()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open a channel for the subagent: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var conns sync.WaitGroup
	var first sync.Once
	conns.Go(func() {
		for conn, err := d.accept(); err == nil; conn, err = d.accept() {
			conns.Go(func() {
				p.serveConn(ctx, conn, func(s *session) {
					s.agent, s.hello.HasUI = agent, hasUI
					first.Do(func() { register(s) })
				})
			})
		}
	})
	leave = func() {
		cancel()
		d.close()
		conns.Wait()
	}
	return append(os.Environ(), parentVariable+"="+d.address(), pi.AgentDirVariable+"="+p.host.ws.Agent), leave, nil
}

func (p *subagentsPart) serveConn(ctx context.Context, conn io.ReadWriteCloser, prepare func(*session)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	s, err := accept(conn, conn)
	if err != nil {
		return // The runner reports a child whose bridge did not come.
	}
	prepare(s)
	_ = p.host.serve(ctx, s) // It ends with the child.
}

// register adds the methods that a child's bridge calls.
func (p *subagentsPart) register(s *session, id string) {
	// In the shell, no parent's Pi has started the servers that are not lazy.
	if p.host.user == nil && slices.Contains(s.hello.Parts, bridge.Gateway) {
		p.host.gateway.open().Start()
	}
	r := p.opened()
	s.calls["subagents/brief"] = jsonrpc.Handle(func(context.Context, any) (runner.Brief, error) { return r.Brief(id) })
	s.calls["subagents/endTurn"] = jsonrpc.Handle(func(_ context.Context, calledTools bool) (runner.Directive, error) {
		return r.EndTurn(id, calledTools)
	})
	s.calls["subagents/ask"] = jsonrpc.Handle(func(_ context.Context, question string) (string, error) {
		return "Your run ends here. The parent's answer will be your next message.", r.AskParent(id, question)
	})
	s.calls["subagents/notify"] = jsonrpc.Handle(func(_ context.Context, message string) (string, error) {
		return "Sent. There will be no reply; go on.", r.NotifyParent(id, message)
	})
}

// bridgeEntry returns the bridge for a child to load: the installed one, which
// Pi then does not load twice, or else a copy of our own.
func bridgeEntry(dirs pi.Dirs) (string, error) {
	if _, err := os.Stat(bridge.Entry(dirs)); err == nil {
		return bridge.Entry(dirs), nil
	}
	return bridge.Write(dirs.Own("bridge").Path)
}
