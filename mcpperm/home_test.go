package mcpperm_test

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

// The files of a home, from its root.
const (
	globalFile       = "agent/extensions/pi-permission-system/config.json"
	projectFile      = "project/.pi/extensions/pi-permission-system/config.json"
	agentFile        = "agent/agents/Scout.md"
	projectAgentFile = "project/.pi/agents/scout.md"
	serverFile       = "agent/mcp.json"
)

// tester is what tests, benchmarks and property tests have in common.
type tester interface {
	assert.T
	Cleanup(func())
}

// A home is an agent directory and a project.
type home struct {
	t   tester
	dir string
}

func newHome(t tester) home {
	dir, err := os.MkdirTemp("", "mcpperm")
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	dir, err = filepath.EvalSymlinks(dir)
	assert.NoError(t, err)
	return home{t, dir}
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

func (h home) write(name, content string) home {
	assert.NoError(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	assert.NoError(h.t, os.WriteFile(h.path(name), []byte(content), 0o600))
	return h
}

func (h home) read(name string) string {
	content, err := os.ReadFile(h.path(name))
	assert.NoError(h.t, err)
	return string(content)
}

// permit writes a scope's permission object, given as JSON, unless that is empty.
func (h home) permit(name, permission string) home {
	switch {
	case permission == "":
		return h
	case strings.HasSuffix(name, ".md"):
		return h.write(name, "---\npermission: "+permission+"\n---\n")
	}
	return h.write(name, `{"permission":`+permission+`}`)
}

func (h home) open(options mcpperm.Options) *mcpperm.Manager {
	options.AgentDir, options.ProjectDir = h.path("agent"), h.path("project")
	manager, err := mcpperm.New(options)
	assert.NoError(h.t, err)
	return manager
}

// manager returns one that knows the servers db and docs.
func (h home) manager() *mcpperm.Manager {
	return h.open(mcpperm.Options{Servers: []string{"db", "docs"}})
}

// withGlobal is short for a manager of one global permission object.
func withGlobal(t tester, permission string) *mcpperm.Manager {
	return newHome(t).permit(globalFile, permission).manager()
}

var (
	wipe  = mcpperm.Tool{Server: "db", Name: "wipe"}
	read  = mcpperm.Tool{Server: "db", Name: "read"}
	scout = mcpperm.Caller{Agent: "scout"}
)
