package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	userFile    = ".pi/agent/mcp.json"
	projectFile = "project/.pi/mcp.json"
)

// files maps paths in the home to their text. APPS stands for the user's config folder.
type files map[string]string

// A user has a home, and a trusted project in it.
type user struct {
	*testbed.Home
	Dirs       pi.Dirs
	File       string
	Approved   bool
	Registered []Registration
	t          testing.TB
}

func newUser(t testing.TB, content files) *user {
	t.Helper()
	home := testbed.NewHome(t)
	testbed.SetHome(t, home.Dir)
	apps, _ := os.UserConfigDir()
	for name, text := range content {
		home.Write(strings.Replace(name, "APPS", apps, 1), strings.ReplaceAll(text, "PROJECT", filepath.ToSlash(home.Project)))
	}
	return &user{Home: home, Dirs: pi.Dirs{Agent: home.Agent, Project: home.Project}, Approved: true, t: t}
}

// RunShell is client.RunShell. That package imports this one, so an external test file sets it.
var RunShell Shell

func (u *user) workspace() *workspace.Workspace {
	ws := workspace.In(u.Dirs, pi.FlagApproval(u.Approved, !u.Approved))
	ws.MCPConfig = u.File
	return ws
}

func (u *user) load() *Config {
	loader := NewLoader(u.workspace())
	loader.Register(u.Registered)
	return loader.Load()
}

func (u *user) server(name string) *Server {
	u.t.Helper()
	s, err := u.load().Server(name)
	if err != nil {
		u.t.Fatal(err)
	}
	return s
}

func (u *user) endpoint(name string) Endpoint {
	u.t.Helper()
	endpoint, err := u.server(name).Resolve(u.t.Context(), RunShell)
	if err != nil {
		u.t.Fatal(err)
	}
	return endpoint
}

// withServer returns a user whose one server, "my-mcp", has that entry.
func withServer(t testing.TB, settings, entry string) *user {
	t.Helper()
	return newUser(t, files{userFile: `{"settings": {` + settings + `}, "mcpServers": {"my-mcp": {` + entry + `}}}`})
}

// reported checks that each problem holds the text at its place in wants.
func reported(t testing.TB, problems []problem.Problem, wants ...string) {
	t.Helper()
	if len(problems) != len(wants) {
		t.Fatalf("got %d problems, want %d: %v", len(problems), len(wants), problems)
	}
	for i, want := range wants {
		if got := problems[i].Error(); !strings.Contains(got, want) || problems[i].Next == "" {
			t.Errorf("got %q; want %q in it, and a next step", got, want)
		}
	}
}

func (u *user) exists(name string) bool {
	_, err := os.Stat(u.Path(name))
	return err == nil
}

func alwaysAsks(s *Server, tool string) bool {
	asks := func(r *policy.Restriction) bool {
		return r.Action(names.Tool{Server: s.Name, Name: tool}) == policy.Ask
	}
	return slices.ContainsFunc(s.Restrictions(), asks)
}
