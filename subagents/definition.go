package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

const untilFixed = "the agent does not start until this is fixed"

// refine applies the folder's definition of the agent, if it has one.
func (a *Agent) refine(folder folder) {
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
	a.noteRules(definition, folder)
	written := map[string]agentfile.Value{}
	for _, field := range definition.Front.Members() {
		key, known := agentfile.KnownKey(field.Key)
		if !known {
			if meant := meantRestriction(field); meant != "" {
				a.Problems = append(a.Problems, field.Problem(fmt.Sprintf("unknown key %q: did you mean %q?", field.Key, meant), untilFixed))
			}
		}
		// A file that serves two runtimes may have both "thinking" and "effort". Neither restricts, so Pi's spelling counts.
		isSynonym := key != field.Key && agentfile.MeantKey(key) == ""
		if isSynonym && definition.Front.Get(key).Kind != agentfile.Missing {
			continue
		}
		if earlier, repeated := written[key]; repeated {
			a.Problems = append(a.Problems, field.Problem(fmt.Sprintf("%s and %s are the same key", earlier.Key, field.Key), "keep one"))
		} else if err := a.set(key, field); err != nil {
			a.Problems = append(a.Problems, field.Problem(field.Key+": "+err.Error(), untilFixed))
		}
		written[key] = field
	}
	if a.fields == nil {
		a.fields = map[string]agentfile.Value{}
	}
	maps.Copy(a.fields, written)
}

// meantRestriction returns the key to write in place of an unknown one that was meant to restrict, or "".
func meantRestriction(field agentfile.Value) string {
	meant := agentfile.MeantKey(field.Key)
	switch value := spelling.Letters(field.Text); {
	case value == "readonly", value == "plan": // as in "access: read-only"
		return cmp.Or(meant, "permissionMode")
	case agentfile.IsToolName(field.Key) && value != "true" && value != "allow": // as in "write: false"
		return cmp.Or(meant, "disallowedTools")
	}
	return meant
}

// set applies one key of the front matter. A null brings back what a new agent has.
func (a *Agent) set(key string, field agentfile.Value) error {
	cleared := newAgent(a.ID)
	switch key {
	case "display_name":
		return assign(&a.DisplayName, cleared.DisplayName, field, readText)
	case "description":
		return assign(&a.Description, cleared.Description, field, readText)
	case "name":
		return assign(&a.Name, cleared.Name, field, readText)
	case "tools":
		if field.Blank() {
			cleared.Tools = []string{}
		}
		return assign(&a.Tools, cleared.Tools, field, agentfile.AllowedTools)
	case "disallowedTools":
		return assign(&a.DisallowedTools, cleared.DisallowedTools, field, agentfile.DisallowedTools)
	case "extensions":
		if field.Blank() {
			cleared.Extensions = []string{}
		}
		return assign(&a.Extensions, cleared.Extensions, field, readExtensions)
	case "exclude_extensions":
		return assign(&a.ExcludedExtensions, cleared.ExcludedExtensions, field, readExtensions)
	case "isolated":
		return assign(&a.isolated, cleared.isolated, field, readBool)
	case "skills":
		return assign(&a.Skills, cleared.Skills, field, readSkills)
	case "permissionMode":
		return assign(&a.ReadOnly, cleared.ReadOnly, field, readPermissionMode)
	case "model":
		return assign(&a.Model, cleared.Model, field, readText)
	case "thinking":
		return assign(&a.Thinking, cleared.Thinking, field, readLevel)
	case "max_turns":
		return assign(&a.MaxTurns, cleared.MaxTurns, field, readTurns)
	case "timeout":
		return assign(&a.Timeout, cleared.Timeout, field, readTimeout)
	case "max_cost":
		return assign(&a.MaxCost, cleared.MaxCost, field, readCost)
	case "isolation":
		return assign(&a.Isolation, cleared.Isolation, field, readIsolation)
	case "inherit_context":
		return assign(&a.InheritContext, cleared.InheritContext, field, readBool)
	case "run_in_background":
		return assign(&a.Background, cleared.Background, field, readBool)
	case "enabled":
		return assign(&a.Enabled, cleared.Enabled, field, readBool)
	}
	return nil
}

// checkUnsupported refuses the restrictions of other runtimes that would be lost here.
func (a *Agent) checkUnsupported() {
	if guard := a.fields["hooks"].Get("PreToolUse"); guard.Kind != agentfile.Missing {
		a.Problems = append(a.Problems, guard.Problem("PreToolUse hooks are not run, so they would not guard the agent's tools",
			`write the restriction under "permission" or "disallowedTools", and remove the hook`))
	}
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
		return "", fmt.Errorf("must be text, not %s", v.Kind)
	}
	return strings.TrimSpace(v.Text), nil
}

func readExtensions(v agentfile.Value) ([]string, error) { return agentfile.Selection(v, "extensions") }

func readSkills(v agentfile.Value) ([]string, error) { return agentfile.Selection(v, "skills") }

func readLevel(v agentfile.Value) (Level, error) {
	switch word(v) {
	case "false":
		return Off, nil
	case "true":
		return "", nil
	}
	text, err := readText(v)
	if err != nil {
		return "", err
	}
	return ParseLevel(text)
}

// word returns a value's text in lower case, or "" for a list or a map.
func word(v agentfile.Value) string { return strings.ToLower(strings.TrimSpace(v.Text)) }

func readBool(v agentfile.Value) (bool, error) {
	switch word(v) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func readTurns(v agentfile.Value) (*int, error) {
	if v.Key == "turnBudget" && v.Kind == agentfile.Map {
		v = v.Get("maxTurns")
	}
	turns, err := strconv.Atoi(word(v))
	if err != nil || turns < 0 || turns > mostTurns {
		return nil, fmt.Errorf("must be a whole number from 0 (no limit) to %d", mostTurns)
	}
	return &turns, nil
}

func readTimeout(v agentfile.Value) (time.Duration, error) {
	unit := time.Minute
	noun := "minutes"
	if v.Key == "timeoutMs" {
		unit = time.Millisecond
		noun = "milliseconds"
	}
	limit, err := readLimit(word(v), noun, mostMinutes*int(time.Minute/unit))
	if limit <= 0 {
		return time.Duration(limit), err
	}
	return max(time.Duration(limit*float64(unit)), time.Millisecond), nil
}

func readCost(v agentfile.Value) (float64, error) {
	return readLimit(strings.TrimPrefix(word(v), "$"), "dollars", mostDollars)
}

// readLimit parses a limit. It returns -1 for 0, which means no limit and overrides the
// setting.
func readLimit(text, unit string, most int) (float64, error) {
	limit, err := strconv.ParseFloat(text, 64)
	inRange := 0 <= limit && limit <= float64(most)
	if err != nil || !inRange {
		return 0, fmt.Errorf("must be a number of %s from 0 (no limit) to %d", unit, most)
	}
	return cmp.Or(limit, -1), nil
}

func readIsolation(v agentfile.Value) (Isolation, error) {
	switch isolation := Isolation(word(v)); isolation {
	case IsolationLock, IsolationWorktree, IsolationNone:
		return isolation, nil
	case "off", "no", "false": // Other runtimes say so for "no worktree".
		return IsolationLock, nil
	}
	return "", errors.New("must be lock, worktree or none")
}

// readPermissionMode reports whether the mode allows only tools that read.
// Claude Code's other modes say when it asks, which the permission rules decide here.
func readPermissionMode(v agentfile.Value) (bool, error) {
	switch spelling.Letters(v.Text) {
	case "plan":
		return true, nil
	case "default", "manual", "acceptedits", "auto", "dontask", "bypasspermissions":
		return false, nil
	}
	return false, errors.New("must be plan, for only the tools that read, or default")
}
