package policy

// This file keeps the policy that a session has accepted. While a file differs
// from its accepted version both versions count, and the stricter one decides.
// So the tightening part of any change counts at once, and the rest does not.

import (
	"maps"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
)

// A Source is the place of one policy file.
type Source struct {
	Scope Scope
	// Agent is the agent's id, in the two scopes of agents.
	Agent string
	// parent counts the folders above the project, in the scope [Parent].
	parent int
}

// A Snapshot is the policy files at one moment. It never changes.
type Snapshot struct {
	layers     map[Source]*layer
	withAgents bool
}

// Snapshot returns the files as they are now, with or without those of the agents.
func (m *Manager) Snapshot(withAgents bool) *Snapshot {
	layers := map[Source]*layer{{Scope: Global}: m.global.Get(), {Scope: Project}: m.project.Get()}
	for i, cache := range m.parents() {
		layers[Source{Scope: Parent, parent: i}] = cache.Get()
	}
	addAgents := func(scope Scope, folder agentfile.Folder) {
		ids, _ := folder.IDs() // While the folder cannot be listed, its agents' calls are asked about.
		for _, id := range ids {
			layers[Source{Scope: scope, Agent: id}] = m.agentLayer(scope, folder, id)
		}
	}
	if withAgents {
		addAgents(Agent, agentfile.Global(m.workspace.Dirs))
		addAgents(ProjectAgent, agentfile.Project(m.workspace.Dirs))
	}
	return &Snapshot{layers, withAgents}
}

// Accepted returns what [Manager.SetAccepted] set, with the rules that were saved or removed through the manager since.
func (m *Manager) Accepted() *Snapshot { return m.accepted.Load() }

// SetAccepted makes the files of a snapshot count beside the present ones. Nil ends that.
func (m *Manager) SetAccepted(accepted *Snapshot) { m.accepted.Store(accepted) }

// Changed returns the sources whose files differ between two snapshots.
func (s *Snapshot) Changed(other *Snapshot) []Source {
	var changed []Source
	for source, l := range s.layers {
		if other.layers[source] != l {
			changed = append(changed, source)
		}
	}
	for source := range other.layers {
		if s.layers[source] == nil {
			changed = append(changed, source)
		}
	}
	return changed
}

// Path returns the path of a source's file, or "" if the snapshot has none.
func (s *Snapshot) Path(source Source) string { return s.layer(source).file }

// With returns the snapshot with one source as another snapshot has it.
func (s *Snapshot) With(source Source, other *Snapshot) *Snapshot {
	return s.withLayer(source, other.layers[source])
}

func (s *Snapshot) withLayer(source Source, l *layer) *Snapshot {
	layers := maps.Clone(s.layers)
	layers[source] = l
	if l == nil {
		delete(layers, source)
	}
	return &Snapshot{layers, s.withAgents}
}

func (s *Snapshot) layer(source Source) *layer {
	if l := s.layers[source]; l != nil {
		return l
	}
	return (&layer{scope: source.Scope}).finish()
}

// acceptedStack returns the accepted versions of the layers that count for an agent, or for "".
func (s *Snapshot) acceptedStack(present []*layer, agent string) []*layer {
	layers := slices.Clone(present)
	for i, l := range present {
		source := Source{Scope: l.scope}
		if l.scope.isAgent() {
			if !s.withAgents {
				continue
			}
			source.Agent = agentfile.ID(agent)
		}
		if accepted := s.layer(source); accepted.present || l.present {
			layers[i] = accepted
		}
	}
	return layers
}

// acceptEdit applies the user's own edit to the accepted snapshot at once, without
// accepting any other change in the file. It removes the rule with this pattern and, if
// saved is true, appends rule.
func (m *Manager) acceptEdit(rule Rule, saved bool) {
	accepted := m.Accepted()
	if accepted == nil {
		return
	}
	source := Source{Scope: rule.Scope}
	edited := *accepted.layer(source)
	edited.rules = slices.DeleteFunc(slices.Clone(edited.rules), func(r Rule) bool {
		return r.Pattern == rule.Pattern && r.ToolRule == rule.ToolRule && r.OnlyTightens == rule.OnlyTightens
	})
	l := edited.finish()
	if saved {
		l = l.withLast(rule)
	}
	m.SetAccepted(accepted.withLayer(source, l))
}

// TightenedBy returns the configuration with another one's restrictions added.
// A server that the other one lacks is switched off.
func (c *Configuration) TightenedBy(other *Configuration) *Configuration {
	tightened := *c
	tightened.Servers = maps.Clone(c.Servers)
	if other.Unreadable != nil {
		tightened.Unreadable = other.Unreadable
	}
	for name, added := range other.Servers {
		server := tightened.Servers[name]
		server.Restrictions = slices.Concat(server.Restrictions, added.Restrictions)
		if added.Off != nil {
			server.Off = added.Off
		}
		if added.Unreadable != nil {
			server.Unreadable = added.Unreadable
		}
		tightened.Servers[name] = server
	}
	for name, server := range tightened.Servers {
		if _, kept := other.Servers[name]; !kept {
			removed := Rule{Key: "mcpServers", Scope: ServerEntry, Reason: "the MCP server has been removed"}
			server.Off = NewRestriction(removed.Each(Deny, "*")...)
			tightened.Servers[name] = server
		}
	}
	return &tightened
}
