package toolset

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
	"github.com/extensionsettings/extension-settings/subagents"
)

// An Extension is one that the parent has loaded.
type Extension struct {
	Path    string `json:"path"`
	Package string `json:"package"` // the source in Pi's settings or after -e; empty for a loose file
}

// Exclusions are the value of excludedExtensionPackages.
type Exclusions struct {
	Sources []string
	// ByProject says that the project declared them. A repository must not be
	// able to free children from their permission rules.
	ByProject bool
}

// ChooseExtensions returns the extensions that the user's lists leave to an
// agent, and notes for the user. It takes the others' tools out of parent. No
// list reaches the bridge, which holds the MCP gate.
func ChooseExtensions(agent subagents.Agent, exclusions Exclusions, loaded []Extension, parent *Parent) (kept []Extension, notes []string) {
	parent.Tools = slices.Clone(parent.Tools)
	var listed toolList
	if !hasShippedList(agent) {
		listed = newAllowList(slices.DeleteFunc(slices.Clone(agent.Tools), names.HasWildcard), parent.Tools)
	}
	for _, x := range loaded {
		bySetting := x.isIn(exclusions.Sources)
		byName := x.isIn(agent.ExcludedExtensions) && !x.isPis()
		// An extension that replaces Pi's tools may run them on another machine or in a
		// sandbox, so it stays unless it is excluded by its name. So does one whose tool the agent lists.
		isNeeded := slices.ContainsFunc(parent.Tools, func(t Tool) bool { return x.replaces(t) || x.provides(t) && listed.has(t) })
		unlisted := !x.isSelectedBy(agent) && !x.isPis() && !isNeeded
		byUser := bySetting && !exclusions.ByProject
		switch {
		case !bySetting && !byName && !unlisted:
			kept = append(kept, x)
		case x.isPermissionSystem() && !byUser:
			kept = append(kept, x)
			if bySetting {
				notes = append(notes, "a project cannot exclude the permission extension, so subagents keep "+x.name())
			} else if byName {
				notes = append(notes, "an agent's file cannot exclude the permission extension, so the subagent keeps "+x.name())
			}
		default:
			parent.Tools = slices.DeleteFunc(parent.Tools, func(t Tool) bool { return x.provides(t) && !x.replaces(t) })
		}
	}
	if exclusions.ByProject && len(exclusions.Sources) > 0 {
		notes = append(notes, "this project's excludedExtensionPackages names "+strings.Join(exclusions.Sources, ", "))
	}
	for _, entry := range slices.Concat(agent.Extensions, agent.ExcludedExtensions) {
		isLoaded := slices.ContainsFunc(loaded, func(x Extension) bool { return x.isNamed(entry) })
		if !isLoaded && entry != agentfile.Every && !meansMCP(entry) {
			notes = append(notes, fmt.Sprintf("the agent %s names the extension %s, which the parent has not loaded", agent.ID, entry))
		}
	}
	return kept, notes
}

func (x Extension) isSelectedBy(agent subagents.Agent) bool {
	if slices.Contains(agent.ExcludedExtensions, agentfile.Every) {
		return false
	}
	return agent.Extensions == nil || slices.Contains(agent.Extensions, agentfile.Every) || x.isIn(agent.Extensions)
}

// keyWithoutMCP returns the key by which an agent's file leaves out MCP tools along
// with extensions, or "". In the runtimes that have these keys, MCP is an extension.
func keyWithoutMCP(agent subagents.Agent) string {
	includesMCP := func(entry string) bool { return entry == agentfile.Every || meansMCP(entry) }
	switch {
	case slices.ContainsFunc(agent.ExcludedExtensions, includesMCP):
		return "exclude_extensions"
	case agent.Extensions != nil && !slices.ContainsFunc(agent.Extensions, includesMCP):
		return "extensions"
	}
	return ""
}

func meansMCP(entry string) bool {
	return slices.Contains([]string{"mcp", "builtin:mcp", "pi-mcp-adapter", "extension-settings"}, pi.ExtensionName(entry))
}

// An Instance is an extension as a child has loaded it.
type Instance struct {
	Path  string   `json:"path"`
	Tools []string `json:"tools"`
	// Events are those that it, or the parent's instance, listens to.
	Events []string `json:"events"`
}

// Uses reports whether an extension does something for the run, or is asked for by the agent's file.
func (s Set) Uses(x Extension, instance Instance) bool {
	isAllowed := func(name string) bool { return s.Allows(Tool{Name: name}) }
	switch {
	case x.isPis(), x.isPermissionSystem():
		return true
	case s.agent.Extensions != nil && x.isSelectedBy(s.agent):
		return true
	case slices.ContainsFunc(instance.Events, shapesRun), slices.ContainsFunc(instance.Tools, isAllowed):
		return true
	}
	// An extension may register its tools only once a session starts.
	return slices.ContainsFunc(s.known, func(t Tool) bool { return x.provides(t) && s.Allows(t) })
}

// shapesRun reports whether a handler of the event can guard or change a run's
// calls or prompt. That is assumed of any event that is not known.
func shapesRun(event string) bool {
	switch event {
	case "session_start", "session_shutdown", "session_info_changed", "session_before_switch", "session_before_fork",
		"session_before_tree", "session_tree", "session_compact", "session_compact_failed", "project_trust", "mcp_servers_change",
		"agent_start", "agent_end", "agent_before_settle", "agent_settled", "turn_start", "turn_end",
		"message_start", "message_update", "ui_prompt_start", "ui_prompt_end", "model_select", "thinking_level_select", "user_bash":
		return false
	}
	return true
}

// UnenforcedRules returns a problem if the agent has permission rules that only
// pi-permission-system enforces, and that is not among the extensions.
func UnenforcedRules(agent subagents.Agent, extensions []Extension) *problem.Problem {
	if len(agent.GuardedKeys) == 0 || slices.ContainsFunc(extensions, Extension.isPermissionSystem) {
		return nil
	}
	keys := make([]string, len(agent.GuardedKeys))
	for i, key := range agent.GuardedKeys {
		keys[i] = strconv.Quote(key)
	}
	return new(ProblemAt(agent, "permission."+agent.GuardedKeys[0],
		"without "+permsys.Name+", the rules for "+strings.Join(keys, ", ")+" do not restrict Pi's own tools",
		`install that extension, or remove the rules and take the tools away with "tools" or "disallowedTools"`))
}

func (x Extension) isPermissionSystem() bool {
	return strings.Contains(x.Package+" "+x.Path, permsys.Name)
}

// isPis reports whether the extension is built into Pi. An agent's tools decide whether it has any effect.
func (x Extension) isPis() bool { return strings.HasPrefix(x.Path, "builtin:") }

func (x Extension) provides(t Tool) bool { return strings.HasSuffix(t.Source, x.Path) }

func (x Extension) replaces(t Tool) bool {
	return x.provides(t) && slices.Contains(pi.BuiltInTools(), t.Name)
}

func (x Extension) name() string { return cmp.Or(x.Package, x.Path) }

func (x Extension) isIn(entries []string) bool { return slices.ContainsFunc(entries, x.isNamed) }

// isNamed reports whether an entry is the extension's package at any version, its
// path, the end of its path, or its bare name.
func (x Extension) isNamed(entry string) bool {
	if x.Package != "" && identity(entry) == identity(x.Package) {
		return true
	}
	if !strings.ContainsAny(entry, `/\:`) {
		name := pi.ExtensionName(entry)
		return strings.EqualFold(name, pi.ExtensionName(x.Path)) || strings.EqualFold(name, pi.ExtensionName(x.Package))
	}
	home, _ := os.UserHomeDir() // Without one, ~ stays as it is.
	if path := paths.ExpandHome(entry, home); filepath.IsAbs(path) && filepath.IsAbs(x.Path) {
		_, inside := paths.Below(path, x.Path)
		return inside
	}
	return strings.HasSuffix(x.Path, string(filepath.Separator)+filepath.Clean(entry))
}

// identity is what stays of a package's source without its scheme and its
// version or ref, so that an upgrade does not undo an exclusion.
func identity(source string) string {
	if filepath.IsAbs(source) || strings.HasPrefix(source, ".") || strings.HasPrefix(source, "~") {
		return filepath.Clean(source)
	}
	for _, scheme := range []string{"npm:", "git:", "https://", "http://", "ssh://", "//", "git@"} {
		source = strings.TrimPrefix(source, scheme)
	}
	if at := strings.LastIndexByte(source, '@'); at > 0 {
		source = source[:at]
	}
	return strings.TrimSuffix(strings.Replace(source, ":", "/", 1), ".git")
}
