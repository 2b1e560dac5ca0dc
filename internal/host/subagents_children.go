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

// A door is a private address at which a child's bridge joins the host. Only
// this user can open it. Each platform has its openDoor.
type door interface {
	address() string
	// accept fails once the door is closed.
	accept() (io.ReadWriteCloser, error)
	close()
}

// admit opens a door for one child, and returns the environment that leads to it.
// Whoever comes through is that agent, so a child cannot claim another's rules.
// The first to come is the child itself, and is passed to welcome; any other is
// a Pi that the child started from its shell.
func (p *subagentsPart) admit(agent string, hasUI bool, welcome func(*session)) (env []string, leave func(), err error) {
	d, err := openDoor()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open a channel for the subagent: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var guests sync.WaitGroup
	var first sync.Once
	guests.Go(func() {
		for conn, err := d.accept(); err == nil; conn, err = d.accept() {
			guests.Go(func() {
				p.serveGuest(ctx, conn, func(s *session) {
					s.agent, s.hello.HasUI = agent, hasUI
					first.Do(func() { welcome(s) })
				})
			})
		}
	})
	leave = func() {
		cancel()
		d.close()
		guests.Wait()
	}
	return append(os.Environ(), parentVariable+"="+d.address(), pi.AgentDirVariable+"="+p.host.ws.Agent), leave, nil
}

func (p *subagentsPart) serveGuest(ctx context.Context, conn io.ReadWriteCloser, prepare func(*session)) {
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

// welcome adds the methods that a child's bridge calls.
func (p *subagentsPart) welcome(s *session, id string) {
	// In the shell, no parent's Pi has started the servers that are not lazy.
	if p.host.user == nil && slices.Contains(s.hello.Parts, bridge.Gateway) {
		if g, err := p.host.gateway.open(); err == nil { // The child's first call reports a failure.
			g.Start()
		}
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
