package runner

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/jsonc"

	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
	"github.com/extensionsettings/extension-settings/subagents"
)

// Needs says what the description of a [Parent] must include.
type Needs struct {
	Trusted      bool `json:"trusted"` // the project's extensions count
	Conversation bool `json:"conversation"`
}

// A Parent is the Pi that children inherit from.
type Parent struct {
	Model    string            `json:"model"`
	Thinking subagents.Level   `json:"thinking"`
	Models   []subagents.Model `json:"models"`
	Enabled  []string          `json:"enabled"` // the models that enabledModels matches

	// Spent is what the session's subagents have cost, by Pi's totals. It outlasts the runner's own count.
	Spent float64 `json:"spent"`

	Tools        toolset.Parent      `json:"tools"`
	Extensions   []toolset.Extension `json:"extensions"`   // in the order of loading, less the bridge
	Conversation []json.RawMessage   `json:"conversation"` // as Pi's messages
}

// Router returns the router of this parent's children.
func (p Parent) Router(settings subagents.Settings) subagents.Router {
	return subagents.Router{
		Parent: p.Model, Thinking: p.Thinking, Models: p.Models, Enabled: p.Enabled,
		Profiles: settings.FamilyProfiles, Routing: settings.Routing,
	}
}

// ReadModels reads the file that --models names.
func ReadModels(path string) (models []subagents.Model, err error) {
	const shape = `write it as [{"provider": "…", "id": "…", "thinkingLevels": ["low"]}]`
	text, err := textfile.File{Path: path}.Read()
	if err != nil {
		return nil, err
	}
	if !text.Exists {
		return nil, problem.Problem{File: path, Message: "there is no such file"}
	}
	err = json.Unmarshal(jsonc.ToJSON([]byte(text.Content)), &models)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, text.Problem(max(0, int(syntax.Offset)-1), syntax.Error(), shape)
	}
	if err != nil {
		return nil, problem.Problem{File: path, Message: "is not a list of models", Next: shape}
	}
	for i, model := range models {
		if err := checkModel(model); err != nil {
			return nil, problem.Problem{File: path, Message: fmt.Sprintf("model %d: %v", i+1, err)}
		}
	}
	return models, nil
}

func checkModel(model subagents.Model) (err error) {
	if model.Provider == "" || model.ID == "" {
		return errors.New("a model needs a provider and an id")
	}
	for i, level := range model.Levels {
		model.Levels[i], err = subagents.ParseLevel(string(level))
		if err != nil {
			return err
		}
	}
	return nil
}
