// Package config reads mcp.json and the files that it imports, and merges
// them into one list of servers in which no trace of a file's dialect is left.
//
// Loading runs nothing and expands nothing: that waits for [Server.Resolve].
// It never fails either. What cannot be used is skipped and becomes a problem,
// and no problem quotes a value that could be a secret. A project's files
// count only if the project is trusted.
package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// options are what one reading of the files depends on.
type options struct {
	*workspace.Workspace
	// trusted is the project's trust at that moment.
	trusted    bool
	registered []Registration
}

// A Registration is a server that a Pi extension added for one session.
type Registration struct {
	Name   string          `json:"name"`
	Source string          `json:"source"` // the extension
	Entry  json.RawMessage `json:"entry"`  // as in mcpServers
}

// A Config is the files as they were at one moment. It never changes, so any
// number of goroutines may read it.
type Config struct {
	// Servers are in the order of their names, and include those that are off.
	Servers []*Server
	// Entries also has the servers that were skipped, so that a rule for one of
	// those cannot be taken for another server's. Spellings are made of them.
	Entries   []names.Server
	Spellings *names.Servers
	Settings  Settings
	// Problems are what was skipped. Whoever uses the servers should see them.
	Problems []problem.Problem
	// Incomplete says that an mcp.json which counts could not be read.
	Incomplete bool

	options  options
	skipped  map[string]problem.Problem // by the server's name
	ignored  []problem.Problem          // keys without effect
	warnings []problem.Problem          // what may well be intended
	imports  []string
	// programs has, for each imported file, the imports that bring it in. Two may share one.
	programs map[string][]string
	// untrusted is the one of Problems that lists what the project would add.
	untrusted problem.Problem
	// unreadable is the one of Problems for which a file written for Pi says nothing.
	unreadable *problem.Problem
}

// Load reads the files once.
func Load(ws *workspace.Workspace) *Config { return NewLoader(ws).Load() }

// Names returns the names of the servers, in order.
func (c *Config) Names() []string {
	list := make([]string, len(c.Servers))
	for i, s := range c.Servers {
		list[i] = s.Name
	}
	return list
}

// Server returns the server of that name, on or off. Otherwise the error is a
// problem.Problem that says why there is none.
func (c *Config) Server(name string) (*Server, error) {
	if s := c.Find(name); s != nil {
		return s, nil
	}
	if why, ok := c.skipped[name]; ok {
		return nil, why
	}
	next := "add it to " + c.options.userFile().Path
	if len(c.Servers) > 0 {
		next = strings.TrimSpace(spelling.Suggest(name, c.Names()) + " the servers are " + strings.Join(c.Names(), ", "))
	}
	return nil, problem.Problem{Message: fmt.Sprintf("there is no server %q", name), Next: next}
}

// Find is [Config.Server] without the reason: it returns nil.
func (c *Config) Find(name string) *Server {
	i, found := slices.BinarySearchFunc(c.Servers, name, func(s *Server, name string) int { return strings.Compare(s.Name, name) })
	if !found {
		return nil
	}
	return c.Servers[i]
}

// WhyAsk returns why a person must approve a tool that the policy allows, or "".
func (c *Config) WhyAsk(server, tool string, hints map[string]bool) string {
	switch s := c.Find(server); {
	case s == nil:
	case c.unreadable != nil:
		return "a file that may restrict or replace this server cannot be understood: " + c.unreadable.Error()
	default:
		return s.whyAsk(names.Tool{Server: server, Name: tool, Hints: hints})
	}
	return ""
}

// Unreadable returns why a file that was written for Pi says nothing, or nil.
func (c *Config) Unreadable() *problem.Problem { return c.unreadable }
