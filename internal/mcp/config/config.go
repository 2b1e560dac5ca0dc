// Package config reads mcp.json and the files that it imports, and merges
// them into one list of servers in which no trace of a file's dialect is left.
//
// Loading runs nothing and expands nothing: that waits for [Server.Resolve].
// It never fails either. What cannot be used is skipped and becomes a problem,
// and no problem quotes a value that could be a secret. Of a project that is
// not trusted, only the restrictions count.
package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// options are what one reading of the files depends on.
type options struct {
	*workspace.Workspace
	// trusted is the project's trust at that moment.
	trusted    bool
	registered []Registration
	learned    *learnedSecrets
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
	// Servers are in the order of their names, and include the servers that are off.
	Servers []*Server
	// Entries also has the servers that were skipped, so that a rule for one of
	// those cannot be taken for another server's. Spellings are made of them.
	Entries   []names.Server
	Spellings *names.Servers
	// Policy is all of this that bears on a decision.
	Policy   *policy.Configuration
	Settings Settings
	// Problems are what was skipped. Whoever uses the servers should see them.
	Problems []problem.Problem
	// Incomplete says that an mcp.json which counts could not be read.
	Incomplete bool

	options  options
	skipped  map[string]problem.Problem // by the server's name
	ignored  []problem.Problem          // keys without effect
	warnings []problem.Problem          // what may well be intended
	imports  []string
	// files are all that were read, the one that wins first.
	files []*file
	// trustedParents has the trust of the folders above the repository that have a file.
	trustedParents map[string]bool
	// geminiPolicies is nil unless Gemini's files are read.
	geminiPolicies *[]textfile.File
	// programs has, for each imported file, the imports that bring it in. Two may share one.
	programs map[string][]string
	// untrusted is the one of Problems that lists what the project would add.
	untrusted problem.Problem
	// unreadable is the one of Problems for which a file written for Pi says nothing.
	unreadable *problem.Problem
	// unread has, by the server's name, something that may restrict it and is not understood.
	unread map[string]*problem.Problem
}

// Load reads the files once.
func Load(ws *workspace.Workspace) *Config { return NewLoader(ws).Load() }

// IsAboutTrust reports whether one of Problems only lists what a project would add if it were trusted.
func (c *Config) IsAboutTrust(p problem.Problem) bool { return p == c.untrusted }

// Untrusted returns the one of Problems for which [Config.IsAboutTrust] holds, if there is one.
func (c *Config) Untrusted() []problem.Problem {
	if c.untrusted.Message == "" {
		return nil
	}
	return []problem.Problem{c.untrusted}
}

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

// forPolicy returns what the engine needs to know.
func (c *Config) forPolicy() *policy.Configuration {
	servers := map[string]policy.Server{}
	for name, why := range c.unread {
		servers[name] = policy.Server{Unreadable: why}
	}
	for _, s := range c.Servers {
		server := policy.Server{Restrictions: s.Restrictions(), Folders: s.Folders, OfProject: s.OfProject, Unreadable: c.unread[s.Name]}
		if !s.Enabled {
			off := s.tools.offAt
			off.Reason = fmt.Sprintf("the MCP server %q is switched off", s.Name)
			server.Off = policy.NewRestriction(off.Each(policy.Deny, "*")...)
		}
		servers[s.Name] = server
	}
	return &policy.Configuration{Spellings: c.Spellings, Servers: servers, Unreadable: c.unreadable}
}
