package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A fixture is a gateway on a fake clock, with servers that exist only in memory.
type fixture struct {
	*Gateway
	t     testing.TB
	dirs  pi.Dirs
	stubs map[string]*stub
}

// A stub is a server. Its tool "wait" takes an hour; any other says its own name.
type stub struct {
	mu        sync.Mutex
	tools     []string
	delay     time.Duration
	startErr  error
	listErr   error
	starts    int
	calls     []string
	open      *stubClient
	announcer func()
}

// scenario runs test with the servers a and b, each with further keys, and
// a policy that allows everything.
func scenario(t *testing.T, a, b string, test func(r *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &fixture{t: t, dirs: pi.Dirs{Agent: t.TempDir(), Project: t.TempDir()}, stubs: map[string]*stub{
			"a": {tools: []string{"read", "drop", "wait"}},
			"b": {tools: []string{"send"}},
		}}
		r.permit(`"allow"`)
		r.configure(`{}`, a, b)
		r.restart()
		defer func() { r.check(r.Close()) }()
		test(r)
	})
}

func (r *fixture) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *fixture) permit(rules string) {
	r.check(r.dirs.Global("extensions/pi-permission-system/config.json").Write(`{"permission":{"mcp":` + rules + `}}`))
}

// configure writes mcp.json, and puts it in force.
func (r *fixture) configure(settings, a, b string) {
	text := fmt.Sprintf(`{"settings":%s,"mcpServers":{"a":{"command":"a",%s},"b":{"command":"b",%s}}}`, settings, a, b)
	r.check(r.dirs.Global("mcp.json").Write(text))
	if r.Gateway != nil {
		r.Reload()
	}
}

// restart replaces the gateway, as the next run of the program would.
func (r *fixture) restart() {
	if r.Gateway != nil {
		r.check(r.Close())
	}
	for _, s := range r.stubs {
		s.starts = 0
	}
	authorizer := authz.New(workspace.In(r.dirs, pi.AsSaved), nil)
	r.t.Cleanup(authorizer.Close)
	r.Gateway = New(authorizer, Options{
		connect: r.connect,
		Report:  func(err error) { r.t.Error(err) },
	})
}

func (r *fixture) warmCache() {
	r.Discover(r.t.Context(), Caller{})
	r.restart()
}

func (r *fixture) callAs(caller Caller, name string) error {
	target, err := r.resolve(r.t.Context(), r.begin(caller), name)
	if err == nil {
		_, err = r.Call(r.t.Context(), caller, Call{Target: target})
	}
	return err
}

func (r *fixture) mustCall(name string) {
	r.t.Helper()
	r.check(r.callAs(Caller{}, name))
}

func (r *fixture) expectError(name, part string) {
	r.t.Helper()
	if err := r.callAs(Caller{}, name); err == nil || !strings.Contains(err.Error(), part) {
		r.t.Errorf("calling %s: %v, want an error with %q", name, err, part)
	}
}

// expect checks each server's state and count of starts, as in "idle 0, connected 1".
func (r *fixture) expect(want string) {
	r.t.Helper()
	synctest.Wait()
	var got []string
	for _, status := range r.Statuses(Caller{}) {
		s := r.stubs[status.Server.Name]
		s.change(func() {
			got = append(got, fmt.Sprint(status.State, " ", s.starts))
			if running := s.open != nil && s.open.Err() == nil; running != (status.State == pool.Connected) {
				r.t.Errorf("%s is %s, but running is %v", status.Server.Name, status.State, running)
			}
		})
	}
	if strings.Join(got, ", ") != want {
		r.t.Errorf("the servers are %q, want %q", strings.Join(got, ", "), want)
	}
}

func (r *fixture) expectTools(tools []*catalog.Tool, want string) {
	r.t.Helper()
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	if got := strings.Join(names, " "); got != want {
		r.t.Errorf("the tools are %q, want %q", got, want)
	}
}

func (r *fixture) expectTime(want time.Duration, work func()) {
	r.t.Helper()
	began := time.Now()
	if work(); time.Since(began).Round(time.Second) != want {
		r.t.Errorf("took %v on the fake clock, want %v", time.Since(began), want)
	}
}

func (s *stub) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (r *fixture) connect(ctx context.Context, definition *config.Server, onListChanged func()) (c pool.Conn, err error) {
	s := r.stubs[definition.Name]
	var delay time.Duration
	s.change(func() { s.starts, delay = s.starts+1, s.delay })
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	s.change(func() {
		if err = s.startErr; err == nil {
			s.open, s.announcer = &stubClient{stub: s}, onListChanged
			s.open.life, s.open.end = context.WithCancelCause(context.Background())
			c = s.open
		}
	})
	return c, err
}

func (s *stub) crash() { s.change(func() { s.open.end(errors.New("exit status 3")) }) }

type stubClient struct {
	pool.Conn // for the methods that no test reaches
	*stub
	life context.Context
	end  context.CancelCauseFunc
}

func (c *stubClient) CallTool(ctx context.Context, name string, _ json.RawMessage, _ client.Caller) (json.RawMessage, error) {
	c.change(func() { c.calls = append(c.calls, name) })
	if name == "wait" {
		select {
		case <-time.After(time.Hour):
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.life.Done():
		}
	}
	return result.FromText(name), c.Err()
}

func (c *stubClient) List(context.Context, client.Kind) (tools client.List, err error) {
	c.change(func() {
		for _, name := range c.tools {
			tools.Items = append(tools.Items, fmt.Appendf(nil, `{"name":%q}`, name))
		}
		err = c.listErr
	})
	return tools, err
}

func (*stubClient) Offers(string) bool { return false }

func (*stubClient) Redact(text string) string { return text }
func (*stubClient) Instructions() string      { return "" }
func (c *stubClient) Done() <-chan struct{}   { return c.life.Done() }
func (c *stubClient) Err() error              { return context.Cause(c.life) }
func (c *stubClient) Close()                  { c.end(client.ErrClosed) }
