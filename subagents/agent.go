package subagents

import (
	"embed"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// An Agent is a subagent's definition, merged from the shipped, global and project files.
type Agent struct {
	ID string `json:"id"` // the lower-cased file name
	// Name is what the file calls the agent. [Roster.Find] accepts it in place of ID.
	Name         string `json:"name,omitempty"`
	DisplayName  string `json:"displayName"`
	Description  string `json:"description"`
	Instructions string `json:"-"`

	// Tools is nil for the parent's tools, and empty for none.
	Tools           []string `json:"tools"`
	DisallowedTools []string `json:"disallowedTools,omitempty"`
	ReadOnly        bool     `json:"readOnly,omitempty"` // it keeps only the tools that read
	// GuardedKeys are the keys under "permission" whose rules only pi-permission-system enforces.
	GuardedKeys []string `json:"-"`

	// Extensions is nil for the parent's extensions that do something for the
	// agent, empty for none, and "*" for all.
	Extensions         []string `json:"extensions,omitzero"`
	ExcludedExtensions []string `json:"excludedExtensions,omitempty"`
	// Skills is nil or "*" for the parent's skills, and empty for none. The text
	// of a listed skill is added to the instructions.
	Skills []string `json:"skills,omitzero"`

	// Model is "provider/id", a tier such as "sonnet", or "inherit", and may end
	// in ":" and a thinking level. If it is empty, the model is routed.
	Model    string `json:"model,omitempty"`
	Thinking Level  `json:"thinking,omitempty"`

	MaxTurns *int `json:"maxTurns,omitempty"` // nil for the setting, 0 for no limit
	// Timeout and MaxCost, in dollars, are zero for the setting and negative for no limit.
	Timeout time.Duration `json:"-"`
	MaxCost float64       `json:"-"`

	Isolation      Isolation `json:"isolation"`
	InheritContext bool      `json:"inheritContext"` // it starts from the parent's conversation
	Background     bool      `json:"runInBackground"`
	Enabled        bool      `json:"enabled"`

	Shipped bool     `json:"shipped"`
	Files   []string `json:"files"` // the definitions that were applied, in order
	// Problems says what is wrong in Files. With any, the agent refuses to start.
	Problems []Problem `json:"problems,omitempty"`
	// Ignored names the project's definition, if the project is not trusted.
	Ignored *Problem `json:"ignored,omitempty"`
	// PolicyName is ID as the file that holds its permission rules spells it.
	// pi-permission-system finds the file only by that spelling.
	PolicyName string `json:"-"`

	isolated bool                       // another runtime's way to say that there are no extensions
	fields   map[string]agentfile.Value // the last that was written for each key
	rules    []agentfile.Value          // the members of "permission" that are not for MCP
}

// Isolation says how a run that can write is kept apart from others.
type Isolation string

// The kinds of isolation.
const (
	IsolationLock     Isolation = "lock"     // one writer at a time in a checkout; the default
	IsolationWorktree Isolation = "worktree" // a git worktree and a branch of its own
	IsolationNone     Isolation = "none"     // beside other writers
)

// newAgent returns an agent that no file has refined yet.
func newAgent(id string) Agent {
	return Agent{ID: id, DisplayName: id, PolicyName: id, Isolation: IsolationLock, Background: true, Enabled: true, Files: []string{}}
}

// OnlyReads reports whether the definition alone shows that the agent changes nothing.
func (a Agent) OnlyReads() bool {
	mayWrite := func(tool string) bool { return !pi.OnlyReads(tool) }
	listsOnlyReaders := a.Tools != nil && !slices.ContainsFunc(a.Tools, mayWrite)
	return a.ReadOnly || listsOnlyReaders
}

// Source returns where a key of the front matter, such as "tools" or
// "permission.bash", was last set. The file is empty if no definition has the key.
func (a Agent) Source(key string) (file string, line, column int) {
	place := a.fields[key].Problem("", "")
	return place.File, place.Line, place.Column
}

// ToolList describes the agent's tools in a few words.
func (a Agent) ToolList() string {
	list := strings.Join(a.Tools, ", ")
	switch {
	case a.Tools == nil:
		list = "the parent's tools"
	case len(a.Tools) == 0:
		return "no tools"
	}
	if len(a.DisallowedTools) > 0 {
		list += " except " + strings.Join(a.DisallowedTools, ", ")
	}
	if a.ReadOnly {
		list += " (read-only)"
	}
	return list
}

// The shipped agents, which routing knows by name.
const (
	exploreID    = "explore"
	researcherID = "researcher"
	reviewerID   = "reviewer"
	workerID     = "worker"
	debugID      = "debug"
)

//go:embed instructions/*.md
var instructions embed.FS

// shipped returns the agents that exist without any file.
func shipped() map[string]Agent {
	agents := map[string]Agent{}
	ship := func(id, description string, tools []string) {
		text, _ := instructions.ReadFile("instructions/" + id + ".md") // embedded, so it is there
		a := newAgent(id)
		a.Description = description
		a.Instructions = strings.TrimSpace(string(text))
		a.Tools = tools
		a.Shipped = true
		a.Background = false
		a.InheritContext = id == debugID
		agents[id] = a
	}
	ship(exploreID, "Finds and traces code, and answers with paths and lines", pi.ReadingTools())
	ship(researcherID, "Establishes outside facts, with their sources", append(pi.ReadingTools(), pi.WebSearch))
	ship(reviewerID, "Gives an independent assessment of code or a plan", pi.ReadingTools())
	ship(workerID, "Makes one scoped change and checks it", nil)
	ship(debugID, "Reproduces a failure and finds its cause", nil)
	return agents
}
