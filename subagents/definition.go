package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// The keys whose position an agent remembers, to report what can only be
// checked once its tools are known.
const (
	toolsKey      = "tools"
	disallowedKey = "disallowedTools"
)

const untilFixed = "the agent does not start until this is fixed"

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
	a.noteRules(definition.Front.Get("permission"))
	written := map[string]agentfile.Value{}
	for _, field := range definition.Front.Members() {
		key, known := agentfile.KnownKey(field.Key)
		if !known {
			if meant := agentfile.MeantKey(field.Key); meant != "" {
				a.Problems = append(a.Problems, field.Problem(fmt.Sprintf("unknown key %q: did you mean %q?", field.Key, meant), untilFixed))
			}
			key = field.Key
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

// set applies one key of the front matter. A null brings back what a new agent has.
func (a *Agent) set(key string, field agentfile.Value) error {
	cleared := newAgent(a.ID)
	switch key {
	case "display_name":
		return assign(&a.DisplayName, cleared.DisplayName, field, readText)
	case "description":
		return assign(&a.Description, cleared.Description, field, readText)
	case toolsKey:
		return assign(&a.Tools, cleared.Tools, field, readTools)
	case disallowedKey:
		return assign(&a.DisallowedTools, cleared.DisallowedTools, field, readToolNames)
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
	if a.Tools != nil && !slices.Contains(a.Tools, everyTool) {
		return // The list already says which extensions' tools the agent has.
	}
	for _, key := range [][2]string{{"extensions", "true"}, {"exclude_extensions", "false"}, {"isolated", "false"}} {
		field, unrestricted := a.fields[key[0]], key[1]
		if field.Kind > agentfile.Null && !strings.EqualFold(field.Text, unrestricted) {
			a.Problems = append(a.Problems, field.Problem(field.Key+" is not supported, so the agent would have the tools of every extension",
				`list its tools under "tools", or remove the key`))
		}
	}
}

// problemAt returns a problem at the line that last set key.
func (a Agent) problemAt(key, message, next string) Problem {
	return a.fields[key].Problem(message, next)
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

func readLevel(v agentfile.Value) (Level, error) {
	text, err := readText(v)
	if err != nil {
		return "", err
	}
	return ParseLevel(text)
}

// word returns a value in lower case. That of a list or a map is empty.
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
	turns, err := strconv.Atoi(word(v))
	if err != nil || turns < 0 || turns > mostTurns {
		return nil, fmt.Errorf("must be a whole number from 0 (no limit) to %d", mostTurns)
	}
	return &turns, nil
}

func readTimeout(v agentfile.Value) (time.Duration, error) {
	minutes, err := readLimit(word(v), "minutes", mostMinutes)
	if minutes <= 0 {
		return time.Duration(minutes), err
	}
	return max(time.Duration(minutes*float64(time.Minute)), time.Millisecond), nil
}

func readCost(v agentfile.Value) (float64, error) {
	return readLimit(strings.TrimPrefix(word(v), "$"), "dollars", mostDollars)
}

// readLimit returns -1 for a limit of 0, which lifts the setting's.
func readLimit(text, unit string, most int) (float64, error) {
	limit, err := strconv.ParseFloat(text, 64)
	if inRange := 0 <= limit && limit <= float64(most); err != nil || !inRange {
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
	switch policy.Letters(word(v)) {
	case "plan":
		return true, nil
	case "default", "manual", "acceptedits", "auto", "dontask", "bypasspermissions":
		return false, nil
	}
	return false, errors.New("must be plan, for only the tools that read, or default")
}

// specifier finds the part of Claude Code's Bash(git diff:*) that narrows the tool.
var specifier = lazyPattern(`\s*\([^()]*\)`)

func readTools(v agentfile.Value) ([]string, error) {
	for _, item := range append(v.Items(), v) {
		if narrowing := specifier().FindString(item.Text); narrowing != "" {
			return nil, fmt.Errorf(`a tool cannot be narrowed by %s here: name the whole tool, and narrow it with a "permission" rule`, strings.TrimSpace(narrowing))
		}
	}
	tools, err := readToolNames(v)
	if slices.Equal(tools, []string{everyTool}) {
		return nil, nil
	}
	return tools, err
}

// readToolNames reads a list, or names with commas or spaces between them. A
// narrowed tool stands for the whole, so all of a disallowed one is taken away.
func readToolNames(v agentfile.Value) ([]string, error) {
	items := v.Items()
	if v.Kind != agentfile.List {
		items = []agentfile.Value{v}
	}
	var tools []string
	for _, item := range items {
		if item.Kind != agentfile.String {
			return nil, fmt.Errorf("must be the names of tools, all or none, not %s", item.Kind)
		}
		text := specifier().ReplaceAllString(item.Text, ",")
		if strings.ContainsAny(text, "()") {
			return nil, fmt.Errorf("the parentheses in %q do not pair up", item.Text)
		}
		for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;，、", r) }) {
			tools = append(tools, strings.Fields(names.Clean(entry))...)
		}
	}
	for i, name := range tools {
		switch folded := foldToolName(name); {
		case name[0] == '+' || name[0] == '-':
			// Pi would read these as changes to its default tools, which can write.
			return nil, fmt.Errorf(`%q is not a tool's name: write each name without a sign, under "tools" or "disallowedTools"`, name)
		case folded == "all", folded == "inherit":
			tools[i] = everyTool
		case folded == "none":
			tools[i] = ""
		case slices.Contains(builtInTools(), folded):
			tools[i] = folded
		}
	}
	return distinct(tools), nil
}
