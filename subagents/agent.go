package subagents

import (
	"embed"
	"slices"
	"strings"
)

// An Agent is a kind of subagent, after every definition has had its say.
type Agent struct {
	ID           string `json:"id"` // the lower-cased file name
	DisplayName  string `json:"displayName"`
	Description  string `json:"description"`
	Instructions string `json:"-"`

	// Tools is nil for the parent's tools, and empty for none.
	Tools          []string `json:"tools"`
	Model          string   `json:"model,omitempty"` // an exact "provider/id"; if empty, it is routed
	Thinking       Level    `json:"thinking,omitempty"`
	MaxTurns       *int     `json:"maxTurns,omitempty"` // nil for the setting, 0 for no limit
	InheritContext bool     `json:"inheritContext"`     // it starts from the parent's conversation
	Background     bool     `json:"runInBackground"`
	Enabled        bool     `json:"enabled"`

	Shipped bool     `json:"shipped"`
	Files   []string `json:"files"` // the definitions that were applied, in order
	// Problems says what is wrong in Files. With any, the agent refuses to start.
	Problems []Problem `json:"problems,omitempty"`
	// Ignored tells of the project's definition, if the project is not trusted.
	Ignored *Problem `json:"ignored,omitempty"`
	// PolicyName is ID as the file that holds its permission rules spells it.
	// pi-permission-system finds the file only by that spelling.
	PolicyName string `json:"-"`
}

// newAgent returns an agent that no file has refined yet.
func newAgent(id string) Agent {
	return Agent{ID: id, DisplayName: id, PolicyName: id, Background: true, Enabled: true, Files: []string{}}
}

// Traits says in a few words what the agent can use and how it runs.
func (a Agent) Traits() string {
	traits := a.ToolList()
	if a.InheritContext {
		traits += "; starts from the parent's conversation"
	}
	if a.Background {
		traits += "; in the background"
	}
	return traits
}

// ToolList words the agent's tools.
func (a Agent) ToolList() string {
	switch {
	case a.Tools == nil:
		return "the parent's tools"
	case len(a.Tools) == 0:
		return "no tools"
	}
	return strings.Join(a.Tools, ", ")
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
		a.Description, a.Instructions, a.Tools = description, strings.TrimSpace(string(text)), tools
		a.Shipped, a.Background, a.InheritContext = true, false, id == debugID
		agents[id] = a
	}
	ship(exploreID, "Finds and traces code, and answers with paths and lines", readingTools())
	ship(researcherID, "Establishes outside facts, with their sources", append(readingTools(), webSearch))
	ship(reviewerID, "Gives an independent assessment of code or a plan", readingTools())
	ship(workerID, "Makes one scoped change and checks it", nil)
	ship(debugID, "Reproduces a failure and finds its cause", nil)
	return agents
}

const webSearch = "web_search"

func readingTools() []string { return []string{"read", "grep", "find", "ls"} }

// ReadOnly reports whether a tool is known to change nothing.
func ReadOnly(tool string) bool { return tool == webSearch || slices.Contains(readingTools(), tool) }
