package mcpperm

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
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
	dirs            pi.Dirs
	trust           *workspace.Workspace
	global, project *textfile.Cache[*layer]
	agents          sync.Map // by agentKey, a *textfile.Cache[*layer]

	servers                       []string
	globalServers, projectServers *textfile.Cache[serverFile]
	lastServers                   atomic.Pointer[serverList]

	session *session
}

// New returns a manager. It reads nothing yet, and fails only if a directory
// cannot be worked out.
func New(options Options) (*Manager, error) {
	ws, err := workspace.New(workspace.Options{AgentDir: options.AgentDir, ProjectDir: options.ProjectDir, Approval: options.Approval})
	if err != nil {
		return nil, err
	}
	dirs := ws.Dirs
	globalServers := jsonfile.NewCache(dirs.Global("mcp.json"), parseServerFile)
	if options.MCPConfig != "" {
		path, err := pi.Abs(options.MCPConfig)
		if err != nil {
			return nil, err
		}
		globalServers = jsonfile.NewCache(textfile.File{Path: path}, parseChosenServerFile)
	}
	return &Manager{
		dirs:           dirs,
		trust:          ws,
		global:         newConfigCache(dirs, Global),
		project:        newConfigCache(dirs, Project),
		servers:        slices.Clone(options.Servers),
		globalServers:  globalServers,
		projectServers: jsonfile.NewCache(dirs.Local("mcp.json"), parseServerFile),
		session:        newSession(),
	}, nil
}

func configFile(dirs pi.Dirs, scope Scope) textfile.File {
	const name = "extensions/pi-permission-system/config.json"
	if scope == Project {
		return dirs.Local(name)
	}
	return dirs.Global(name)
}

func newConfigCache(dirs pi.Dirs, scope Scope) *textfile.Cache[*layer] {
	return jsonfile.NewCache(configFile(dirs, scope), func(document *jsonfile.Document, err error) *layer {
		return configLayer(scope, document, err)
	})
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
	Servers []string
	// MoreServers count beside the others, as those of an import do.
	MoreServers []string
	// WhyAsk, if set, turns an allow for a tool into ask by giving a reason, as
	// approveTools in mcp.json does. Only a person's approval lifts that.
	WhyAsk func(server, tool string) (reason string)
}

// Decide answers for subject, by the files as they are now, with no agent.
func (m *Manager) Decide(subject Subject) Decision {
	return m.Policy(Caller{}).Decide(subject)
}

// Policy returns the rules in force for caller now. It costs one stat a file,
// and for an agent a listing of its two folders.
func (m *Manager) Policy(caller Caller) *Policy {
	return m.policy(caller, func(name string) []*layer {
		return m.agentLayers(name, agentfile.Global(m.dirs), agentfile.Project(m.dirs))
	})
}

func (m *Manager) policy(caller Caller, layersOf func(agent string) []*layer) *Policy {
	servers := m.serverNames(caller)
	p := &Policy{
		servers:           m.serverList(servers.names, caller.MoreServers),
		unreadableServers: servers.broken,
		whyAsk:            caller.WhyAsk,
		session:           m.session,
	}
	global, project := m.global.Get(), m.project.Get()
	for _, agent := range append([]string{caller.Agent}, caller.ClaimedAgents...) {
		layers := []*layer{global, project}
		if agent != "" {
			layers = append(layers, layersOf(agent)...)
		}
		p.addStack(layers, m.trust.Trusted)
	}
	return p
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

func (m *Manager) serverNames(caller Caller) serverFile {
	switch {
	case caller.Servers != nil:
		return serverFile{names: caller.Servers}
	case m.servers != nil:
		return serverFile{names: m.servers}
	}
	global, project := m.globalServers.Get(), m.projectServers.Get()
	if project.names == nil && project.broken == nil || !m.trust.Trusted() {
		return global
	}
	return serverFile{names: slices.Concat(global.names, project.names), broken: cmp.Or(global.broken, project.broken)}
}

// serverList saves sorting and sanitizing names that are the same as last time.
func (m *Manager) serverList(names, more []string) *serverList {
	if len(more) > 0 {
		names = slices.Concat(names, more)
	}
	list := m.lastServers.Load()
	if list == nil || !slices.Equal(list.given, names) {
		list = newServerList(names)
		m.lastServers.Store(list)
	}
	return list
}
