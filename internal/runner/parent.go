package runner

import (
	"encoding/json"

	"github.com/extensionsettings/extension-settings/subagents"
)

// Needs names the parts of a [Parent] that cost something to gather.
type Needs struct {
	Extensions   bool `json:"extensions"`
	Conversation bool `json:"conversation"`
}

// A Parent is the Pi that children take after.
type Parent struct {
	Command   []string          `json:"command"` // starts this Pi
	Bridge    string            `json:"-"`       // the path of our extension
	MCPConfig string            `json:"-"`       // the file that the gateway was told to read
	Flags     Flags             `json:"flags"`
	Model     string            `json:"model"`
	Thinking  subagents.Level   `json:"thinking"`
	Models    []subagents.Model `json:"models"`
	APIKeys   map[string]string `json:"apiKeys"` // from --api-key, by provider

	ActiveTools   []string `json:"activeTools"`   // nil for Pi's defaults
	ReadOnlyTools []string `json:"readOnlyTools"` // those that say so of themselves

	Extensions   []subagents.Extension `json:"extensions"`   // in the order of loading
	Conversation []json.RawMessage     `json:"conversation"` // as Pi's messages
}

// Flags are those of the parent's command line that children must follow too.
type Flags struct {
	Tools              []string `json:"tools"`
	ExcludeTools       []string `json:"excludeTools"`
	Extensions         []string `json:"extensions"`
	NoExtensions       bool     `json:"noExtensions"`
	NoMCP              bool     `json:"noMcp"`
	Skills             []string `json:"skills"`
	NoSkills           bool     `json:"noSkills"`
	NoContextFiles     bool     `json:"noContextFiles"`
	SystemPrompt       string   `json:"systemPrompt"`
	AppendSystemPrompt []string `json:"appendSystemPrompt"`
}

// Router returns the router of this parent's children.
func (p Parent) Router(settings subagents.Settings) subagents.Router {
	return subagents.Router{Parent: p.Model, Thinking: p.Thinking, Models: p.Models, Profiles: settings.FamilyProfiles}
}
