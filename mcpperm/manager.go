package mcpperm

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// An Approval says how to tell whether the project is trusted.
type Approval = pi.Approval

// The ways to tell whether the project is trusted.
const (
	AsSaved     = pi.AsSaved // by Pi's trust.json
	Approved    = pi.Approved
	NotApproved = pi.NotApproved
)

// Options say where a [Manager] finds its files. The zero value finds them as Pi does.
type Options struct {
	AgentDir   string // by default $PI_CODING_AGENT_DIR, else ~/.pi/agent
	ProjectDir string // by default the working directory
	Approval   Approval

	// MCPConfig takes the place of mcp.json in the agent directory.
	MCPConfig string
	// Servers, unless nil, are the servers' names, and no mcp.json is read.
	Servers []string
}

// A Manager decides for one session: it follows the files, and remembers what
// the person has approved. It is safe for concurrent use.
type Manager struct {
	workspace       *workspace.Workspace
	global, project *textfile.Cache[*layer]
	agents          sync.Map // by agentKey, a *textfile.Cache[*layer]

	// The servers are those of Options or, if that has none, the loader's.
	servers     []Server
	loader      *config.Loader
	lastServers atomic.Pointer[serverSet]

	session *session
}

// New returns a manager. It reads nothing yet, and fails only if a directory
// cannot be worked out.
func New(options Options) (*Manager, error) {
	ws, err := workspace.New(workspace.Options{
		AgentDir: options.AgentDir, ProjectDir: options.ProjectDir, Approval: options.Approval, MCPConfig: options.MCPConfig,
	})
	if err != nil {
		return nil, err
	}
	return &Manager{
		workspace: ws,
		global:    newConfigCache(ws.Dirs, Global),
		project:   newConfigCache(ws.Dirs, Project),
		servers:   withDefaultPrefixes(options.Servers),
		loader:    config.NewLoader(ws),
		session:   newSession(),
	}, nil
}

func configFile(dirs pi.Dirs, scope Scope) textfile.File {
	if scope == Project {
		return dirs.Local(permsys.PolicyFile)
	}
	return dirs.Global(permsys.PolicyFile)
}

func newConfigCache(dirs pi.Dirs, scope Scope) *textfile.Cache[*layer] {
	return jsonfile.NewCache(configFile(dirs, scope), func(document *jsonfile.Document, err error) *layer {
		return configLayer(scope, document, err)
	})
}

// A Server is a configured server. Its fields are Name, and Prefix, which stands
// before "__" in the names that a model calls its tools by.
type Server = names.Server

// withDefaultPrefixes keeps nil apart from an empty list.
func withDefaultPrefixes(list []string) []Server {
	if list == nil {
		return nil
	}
	servers := make([]Server, len(list))
	for i, name := range list {
		servers[i] = Server{Name: name, Prefix: names.PrefixServer.Of(strings.TrimSpace(name))}
	}
	return servers
}

// A Caller says who calls, and what it knows that the files do not. The zero
// value is the user's own session.
type Caller struct {
	// Agent is the name, in any case, of the agent whose rules count too.
	Agent string
	// ClaimedAgents are agents that the caller may be, on the word of text that
	// a project could have written, such as a prompt. Their rules only tighten.
	ClaimedAgents []string

	// Servers, unless nil, take the place of the manager's.
	Servers []Server

	// WhyAsk, if set, turns an allow for a tool into ask by giving a reason, as
	// approveTools in mcp.json does. Only a person's approval lifts that.
	WhyAsk func(server, tool string, hints map[string]bool) (reason string)
}

// Decide answers for subject, by the files as they are now, with no agent.
func (m *Manager) Decide(subject Subject) Decision {
	return m.Policy(Caller{}).Decide(subject)
}

// Policy returns the rules in force for caller now. It costs one stat a file,
// and for an agent a listing of its two folders.
func (m *Manager) Policy(caller Caller) *Policy {
	return m.policy(caller, func(name string) []*layer {
		return m.agentLayers(name, agentfile.Global(m.workspace.Dirs), agentfile.Project(m.workspace.Dirs))
	})
}

func (m *Manager) policy(caller Caller, layersOf func(agent string) []*layer) *Policy {
	p := &Policy{workspace: m.workspace, whyAsk: caller.WhyAsk, session: m.session}
	switch {
	case caller.Servers != nil:
		p.servers = m.serverSet(caller.Servers)
	case m.servers != nil:
		p.servers = m.serverSet(m.servers)
	default:
		servers := m.loader.Load()
		p.servers, p.unreadableServers = servers.Spellings, servers.Unreadable()
	}
	global, project := m.global.Get(), m.project.Get()
	for _, agent := range append([]string{caller.Agent}, caller.ClaimedAgents...) {
		layers := []*layer{global, project}
		if agent != "" {
			layers = append(layers, layersOf(agent)...)
		}
		p.addStack(layers, m.workspace.Trusted)
	}
	return p
}

// A serverSet is a list of servers with its index, which is kept while the list stays the same.
type serverSet struct {
	list    []Server
	indexed *names.Servers
}

func (m *Manager) serverSet(list []Server) *names.Servers {
	set := m.lastServers.Load()
	if set == nil || !slices.Equal(set.list, list) {
		set = &serverSet{slices.Clone(list), names.NewServers(list)}
		m.lastServers.Store(set)
	}
	return set.indexed
}

func (m *Manager) agentLayers(name string, global, project agentfile.Folder) []*layer {
	return []*layer{m.agentLayer(Agent, global, name), m.agentLayer(ProjectAgent, project, name)}
}

type agentKey struct {
	scope Scope
	file  textfile.File
}

func (m *Manager) agentLayer(scope Scope, folder agentfile.Folder, name string) *layer {
	file, found, err := folder.Find(name)
	if !found || err != nil {
		return agentLayer(scope, agentfile.Definition{Path: file.Path}, err)
	}
	cache, _ := m.agents.LoadOrStore(agentKey{scope, file}, textfile.NewCache(file, func(text textfile.Text, err error) *layer {
		definition := agentfile.Definition{Path: file.Path}
		if err == nil {
			definition, err = agentfile.Parse(text)
		}
		return agentLayer(scope, definition, err)
	}))
	return cache.(*textfile.Cache[*layer]).Get()
}
