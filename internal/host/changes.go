package host

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/subagents"
)

// attachChanges lets a bridge report when its session's tools are running. Rule changes
// made during that time wait for the user's approval.
func (h *Host) attachChanges(s *session) {
	var mu sync.Mutex
	var ended func() // nil while none of the session's tools runs
	setRunning := func(running bool) {
		mu.Lock()
		defer mu.Unlock()
		if running && ended == nil && s.ctx.Err() == nil {
			ended = h.authorizer.ToolStarted()
		} else if !running && ended != nil {
			ended()
			ended = nil
		}
	}
	context.AfterFunc(s.ctx, func() { setRunning(false) }) // A subagent may be given up in mid-call.
	s.calls["tools/running"] = jsonrpc.Handle(func(ctx context.Context, running bool) (struct{}, error) {
		setRunning(running)
		h.authorizer.ReviewChanges(ctx, h.person(s))
		return struct{}{}, nil
	})
}

// person returns the prompter of the user, who owns the rules that all sessions share.
func (h *Host) person(s *session) prompt.Prompter {
	if h.user != nil {
		return h.user.prompter()
	}
	return s.prompter()
}

// An agentVersion is an agent's definition as [authz.Agent].
type agentVersion struct{ subagents.Agent }

func (h *Host) listAgents() map[string]authz.Agent {
	versions := map[string]authz.Agent{}
	roster, err := subagents.NewRoster(subagents.RosterOptions{AgentDir: h.ws.Agent, ProjectDir: h.ws.Project, Approved: h.ws.Trusted()})
	if err != nil {
		return versions // Nor can any agent be launched.
	}
	agents, _ := roster.List()
	for _, agent := range agents {
		versions[agent.ID] = &agentVersion{agent}
	}
	return versions
}

// acceptedAgent is [runner.Options.Accepted].
func (h *Host) acceptedAgent(present subagents.Agent) (subagents.Agent, error) {
	accepted, _ := h.authorizer.AcceptedAgent(present.ID, &agentVersion{present}).(*agentVersion)
	if accepted == nil || !accepted.Usable() {
		return subagents.Agent{}, fmt.Errorf("the agent %q was added or changed during this session, and the user has not accepted that",
			present.ID)
	}
	return accepted.Agent, nil
}

// Loosenings describes how v allows more than its earlier version. It compares the
// fields by reflection, so that a change to a field added in future also needs approval.
func (v *agentVersion) Loosenings(earlier authz.Agent) []string {
	old, _ := earlier.(*agentVersion)
	switch {
	case !v.Usable():
		return nil
	case old == nil || !old.Usable():
		return []string{"can now be started, with " + v.ToolList()}
	}
	var found []string
	if !v.hasNoMoreToolsThan(old.Agent) {
		found = append(found, "has "+v.ToolList()+", and had "+old.ToolList())
	}
	comparedAbove := []string{"Tools", "DisallowedTools", "ReadOnly"}
	allowNothing := []string{"DisplayName", "Description", "Instructions", "Files", "Problems", "Ignored"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[subagents.Agent]()) {
		if !field.IsExported() || slices.Contains(comparedAbove, field.Name) || slices.Contains(allowNothing, field.Name) {
			continue
		}
		before := fieldOf(old.Agent, field)
		now := fieldOf(v.Agent, field)
		if !reflect.DeepEqual(before, now) {
			found = append(found, fmt.Sprintf("changes %s from %q to %q", field.Name, fmt.Sprint(before), fmt.Sprint(now)))
		}
	}
	return found
}

func fieldOf(agent subagents.Agent, field reflect.StructField) any {
	value := reflect.Indirect(reflect.ValueOf(agent).FieldByIndex(field.Index))
	if !value.IsValid() {
		return ""
	}
	return value.Interface()
}

// hasNoMoreToolsThan reports whether v has no tool that old lacked. Replacing the
// inherited tools with an explicit list counts as more, because the list may name a tool
// that the parent has switched off.
func (v *agentVersion) hasNoMoreToolsThan(old subagents.Agent) bool {
	within := func(inner, outer []string) bool {
		return !slices.ContainsFunc(inner, func(tool string) bool { return !slices.Contains(outer, tool) })
	}
	inheritsAnew := v.Tools == nil && old.Tools != nil
	keepsReadOnly := v.ReadOnly || !old.ReadOnly
	return !inheritsAnew && keepsReadOnly && within(v.Tools, old.Tools) && within(old.DisallowedTools, v.DisallowedTools)
}
