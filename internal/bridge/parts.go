package bridge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Part is one of the bridge's jobs, which can be switched off alone.
type Part string

// The parts.
const (
	Settings    Part = "settings"
	Permissions Part = "permissions"
	Gateway     Part = "gateway"
	Subagents   Part = "subagents"
)

// Parts returns every part.
func Parts() []Part { return []Part{Settings, Permissions, Gateway, Subagents} }

// ParsePart returns the part with a name.
func ParsePart(name string) (Part, error) {
	if part := Part(strings.TrimSpace(name)); slices.Contains(Parts(), part) {
		return part, nil
	}
	return "", fmt.Errorf("there is no part %q; the parts are settings, permissions, gateway and subagents", name)
}

// mcpAdapter is the name of that extension, and of the import that reads its files.
const mcpAdapter = "pi-mcp-adapter"

type job struct {
	label, gives, takesOver string
	// conflicts are the extensions beside which the part must not run: two tools
	// of one name make Pi exit, and two commands of one name lose it.
	conflicts []string
}

func (p Part) job() job {
	switch p {
	case Settings:
		return job{"Settings menu", "/extension-settings and the extensions' live settings", "pi-extension-settings' menu", []string{"pi-extension-settings"}}
	case Permissions:
		return job{"MCP permissions", "the gate on Pi's own MCP and on pi-mcp-adapter", permsys.Name + "'s mcp rules", nil}
	case Gateway:
		return job{"MCP gateway", "MCP tools, ToolSearch and /mcp", "Pi's own MCP and pi-mcp-adapter", []string{mcpAdapter}}
	default:
		return job{"Subagents", "the subagent tools and /subagents", "pi-tiered-subagents", []string{"pi-tiered-subagents", "pi-subagents", "subagent"}}
	}
}

// A State says whether a part runs, and why not.
type State struct {
	Part       Part
	SwitchedOn bool
	// ConflictsWith are the configured extensions for which the part is disabled.
	ConflictsWith []pi.Extension
}

// Survey returns the state of each part in a Pi that starts with args.
func Survey(ws *workspace.Workspace, args pi.Args) ([]State, error) {
	switches, err := readSwitches(ws.Dirs)
	if err != nil {
		return nil, err
	}
	extensions := ws.Extensions(args)
	var states []State
	for _, part := range Parts() {
		state := State{Part: part, SwitchedOn: switches.on(part)}
		for _, extension := range extensions {
			if slices.Contains(part.job().conflicts, extension.Name) {
				state.ConflictsWith = append(state.ConflictsWith, extension)
			}
		}
		states = append(states, state)
	}
	return states, nil
}

// Runs reports whether the part does its job.
func (s State) Runs() bool { return s.SwitchedOn && len(s.ConflictsWith) == 0 }

func runs(states []State, part Part) bool {
	return slices.ContainsFunc(states, func(s State) bool { return s.Part == part && s.Runs() })
}

// Conflicts reports whether only another extension keeps the part from running.
func (s State) Conflicts() bool { return s.SwitchedOn && len(s.ConflictsWith) > 0 }

// Describe says what the part takes over, or what it would take to make it.
func (s State) Describe() string {
	switch {
	case s.Runs():
		return s.Part.job().gives + ", in place of " + s.Part.job().takesOver
	case !s.SwitchedOn:
		return fmt.Sprintf("switched off; to switch it on: extension-settings set %s %s true", Name, s.Part)
	}
	other, next := s.ConflictsWith[0], "to switch that off: extension-settings install --replace"
	if other.InProject {
		next = "the project's .pi folder brings it in"
	} else if other.Origin == pi.FromFlag {
		next = "it was given with -e"
	}
	return fmt.Sprintf("disabled: conflicts with %s; %s", other.Source, next)
}

// Notice is [State.Describe] as a sentence, for a part that is disabled.
func (s State) Notice() string { return fmt.Sprintf("the %s part is %s", s.Part, s.Describe()) }
