package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// refine applies the folder's definition of the agent, if it has one.
func (a *Agent) refine(folder agentfile.Folder) {
	definition, err := folder.Read(a.ID)
	if err != nil {
		a.Problems = append(a.Problems, problem.From(err))
		return
	}
	if definition.Path == "" {
		return
	}
	a.Files = append(a.Files, definition.Path)
	a.Instructions = cmp.Or(definition.Body, a.Instructions)
	if definition.Front.Get("permission").Kind != agentfile.Missing {
		a.PolicyName = strings.TrimSuffix(filepath.Base(definition.Path), filepath.Ext(definition.Path))
	}
	for _, field := range definition.Front.Members() {
		if err := a.set(field); err != nil {
			a.Problems = append(a.Problems, field.Problem(field.Key+": "+err.Error(), "the agent does not start until this is fixed"))
		}
	}
}

// set applies one key of the front matter. A null brings back what a new agent has.
func (a *Agent) set(field agentfile.Value) error {
	cleared := newAgent(a.ID)
	switch field.Key {
	case "display_name":
		return assign(&a.DisplayName, cleared.DisplayName, field, readText)
	case "description":
		return assign(&a.Description, cleared.Description, field, readText)
	case "tools":
		return assign(&a.Tools, cleared.Tools, field, readTools)
	case "model":
		return assign(&a.Model, cleared.Model, field, readText)
	case "thinking":
		return assign(&a.Thinking, cleared.Thinking, field, readLevel)
	case "max_turns":
		return assign(&a.MaxTurns, cleared.MaxTurns, field, readTurns)
	case "inherit_context":
		return assign(&a.InheritContext, cleared.InheritContext, field, readBool)
	case "run_in_background":
		return assign(&a.Background, cleared.Background, field, readBool)
	case "enabled":
		return assign(&a.Enabled, cleared.Enabled, field, readBool)
	}
	return nil
}

func assign[T any](into *T, cleared T, field agentfile.Value, read func(agentfile.Value) (T, error)) error {
	if field.Kind == agentfile.Null {
		*into = cleared
		return nil
	}
	value, err := read(field)
	if err == nil {
		*into = value
	}
	return err
}

func readText(v agentfile.Value) (string, error) {
	if v.Kind == agentfile.List || v.Kind == agentfile.Map {
		return "", fmt.Errorf("want text, not %s", v.Kind)
	}
	return strings.TrimSpace(v.Text), nil
}

func readLevel(v agentfile.Value) (Level, error) {
	text, err := readText(v)
	if err != nil {
		return "", err
	}
	return ParseLevel(text)
}

func readBool(v agentfile.Value) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(v.Text)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("want true or false")
}

func readTurns(v agentfile.Value) (*int, error) {
	turns, err := strconv.Atoi(strings.TrimSpace(v.Text))
	if err != nil || turns < 0 || turns > mostTurns {
		return nil, fmt.Errorf("want a whole number from 0 (no limit) to %d", mostTurns)
	}
	return &turns, nil
}

// readTools reads a list, a comma string or "inherit".
func readTools(v agentfile.Value) ([]string, error) {
	if strings.EqualFold(strings.TrimSpace(v.Text), "inherit") {
		return nil, nil
	}
	items := v.Items()
	if v.Kind != agentfile.List {
		items = []agentfile.Value{v}
	}
	var names []string
	for _, item := range items {
		if item.Kind != agentfile.String {
			return nil, fmt.Errorf("want the names of tools, [] or inherit, not %s", item.Kind)
		}
		names = append(names, strings.Split(item.Text, ",")...)
	}
	names = distinct(names)
	for _, name := range names {
		// Pi would read these as changes to its default tools, which can write.
		if name[0] == '+' || name[0] == '-' {
			return nil, fmt.Errorf("%q is not a tool's name: list every tool that the agent may use", name)
		}
	}
	return names, nil
}
