package policy

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Manager follows the policy files for one session, and remembers what the
// person has approved. It is safe for concurrent use.
type Manager struct {
	workspace       *workspace.Workspace
	global, project *textfile.Cache[*layer]
	parents         func() []*textfile.Cache[*layer]
	agents          sync.Map // by agentKey, a *textfile.Cache[*layer]
	session         *session
	accepted        atomic.Pointer[Snapshot]
}

// NewManager returns a manager. It reads nothing yet.
func NewManager(ws *workspace.Workspace) *Manager {
	return &Manager{
		workspace: ws,
		global:    newConfigCache(ws.Dirs, Global),
		project:   newConfigCache(ws.Dirs, Project),
		parents:   sync.OnceValue(func() []*textfile.Cache[*layer] { return parentCaches(ws) }),
		session:   newSession(),
	}
}

func parentCaches(ws *workspace.Workspace) []*textfile.Cache[*layer] {
	var caches []*textfile.Cache[*layer]
	for _, parent := range ws.Parents() {
		caches = append(caches, newConfigCache(parent.Dirs, Parent))
	}
	return caches
}

func configFile(dirs pi.Dirs, scope Scope) textfile.File {
	if scope == Project || scope == Parent {
		return dirs.Local(permsys.PolicyFile)
	}
	return dirs.Global(permsys.PolicyFile)
}

func newConfigCache(dirs pi.Dirs, scope Scope) *textfile.Cache[*layer] {
	return jsonfile.NewCache(configFile(dirs, scope), func(document *jsonfile.Document, err error) *layer {
		return configLayer(scope, document, err)
	})
}

// A Caller says whose rules count. The zero value is the user's own session.
type Caller struct {
	// Agent is the name, in any case, of the agent whose rules count too.
	Agent string
	// ClaimedAgents are agents that the caller may be, on the word of text that
	// a project could have written, such as a prompt. Their rules only tighten.
	ClaimedAgents []string
	// Restrictions are the caller's own, such as --exclude-tools and an agent's lists of tools.
	Restrictions []*Restriction
}

// Policy returns the rules in force for caller now. It costs one stat a file,
// and for an agent a listing of its two folders.
func (m *Manager) Policy(configuration *Configuration, caller Caller) *Policy {
	return m.policy(configuration, caller, func(name string) []*layer {
		return m.agentLayers(name, agentfile.Global(m.workspace.Dirs), agentfile.Project(m.workspace.Dirs))
	})
}

func (m *Manager) policy(configuration *Configuration, caller Caller, layersOf func(agent string) []*layer) *Policy {
	p := &Policy{configuration: configuration, caller: caller, workspace: m.workspace, session: m.session}
	global := m.global.Get()
	project := m.project.Get()
	accepted := m.Accepted()
	for _, agent := range append([]string{caller.Agent}, caller.ClaimedAgents...) {
		layers := []*layer{global, project}
		if agent != "" {
			layers = append(layers, layersOf(agent)...)
		}
		if accepted != nil {
			// It comes first, so that a refusal names the rule that the person knows.
			if earlier := accepted.acceptedStack(layers, agent); !slices.Equal(earlier, layers) {
				p.addStack(earlier, m.workspace.Trusted)
			}
		}
		p.addStack(slices.Clone(layers), m.workspace.Trusted)
		// A parent's file only tightens, because the stack without it counts as well.
		for i, cache := range m.parents() {
			versions := []*layer{cache.Get()}
			if accepted != nil {
				versions = append(versions, accepted.layer(Source{Scope: Parent, parent: i}))
			}
			for _, parent := range slices.Compact(versions) {
				if parent.present {
					p.addStack(slices.Concat(layers[:1], []*layer{parent}, layers[1:]), m.workspace.Trusted)
				}
			}
		}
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
