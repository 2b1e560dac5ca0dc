package agentfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// Every stands, in a list of names, for all that the parent has.
const Every = "*"

// specifier finds the part of Claude Code's Bash(git diff:*) that narrows the tool.
var specifier = lazyPattern(`\s*\([^()]*\)`)

// AllowedTools reads the value of "tools". It returns nil for the parent's tools.
func AllowedTools(v Value) ([]string, error) {
	for _, item := range append(v.Items(), v) {
		if narrowing := specifier().FindString(item.Text); narrowing != "" {
			return nil, fmt.Errorf(`a tool cannot be narrowed by %s here: name the whole tool, and narrow it with a "permission" rule`,
				strings.TrimSpace(narrowing))
		}
	}
	tools, err := ToolNames(v)
	if slices.Equal(tools, []string{Every}) {
		return nil, nil
	}
	return tools, err
}

// ToolNames reads a list of tools. A narrowed tool stands for the whole, so all
// of a disallowed tool is taken away.
func ToolNames(v Value) ([]string, error) {
	written, err := splitNames(v, "tools", func(text string) string { return specifier().ReplaceAllString(text, ",") })
	if err != nil {
		return nil, err
	}
	tools := []string{}
	for _, name := range written {
		switch folded := FoldToolName(name); {
		case strings.ContainsAny(name, "()"):
			return nil, fmt.Errorf("the parentheses in %q do not pair up", name)
		case strings.HasPrefix(name, "ext:") && names.HasWildcard(strings.Split(name, "/")[0]):
			return nil, fmt.Errorf(`%q cannot have a wildcard: name each extension, or use "extensions"`, name)
		case strings.ContainsAny(name[:1], "+-!"):
			// Pi would read + and - as changes to its default tools, which can write.
			return nil, fmt.Errorf(`%q is not a tool's name: write each name without a sign, under "tools" or "disallowedTools"`, name)
		case folded == "none":
			continue
		case folded == "all", folded == "inherit":
			name = Every
		case slices.Contains(pi.BuiltInTools(), folded):
			name = folded
		}
		tools = append(tools, name)
	}
	return Distinct(tools), nil
}

// counterparts has Pi's tools for those of Gemini, Codex, OpenCode and Copilot, by their folded names.
var counterparts = map[string]string{
	"runshellcommand": "bash", "shell": "bash", "execcommand": "bash", "execute": "bash", "runcommands": "bash", "runinterminal": "bash",
	"writefile": "write", "createfile": "write", "replace": "edit", "patch": "edit write", "applypatch": "edit write", "editfiles": "edit write",
	"readfile": "read", "readmanyfiles": "read", "listdirectory": "ls", "searchfilecontent": "grep", "grepsearch": "grep",
}

// DisallowedTools reads the value of "disallowedTools". Another program's name for a tool takes
// Pi's tool away too. The name itself stays, since an MCP tool may have it.
func DisallowedTools(v Value) ([]string, error) {
	tools, err := ToolNames(v)
	if err != nil {
		return nil, err
	}
	for _, name := range tools {
		tools = append(tools, strings.Fields(counterparts[FoldToolName(name)])...)
	}
	return Distinct(tools), nil
}

// IsToolName reports whether name is one of Pi's own tools, by its name here or in another program.
func IsToolName(name string) bool {
	folded := FoldToolName(name)
	return slices.Contains(pi.BuiltInTools(), folded) || counterparts[folded] != ""
}

// Selection reads a list of extensions or skills, which the noun says. True or
// "all" gives [Every], and false or "none" an empty list.
func Selection(v Value, noun string) ([]string, error) {
	switch strings.ToLower(strings.TrimSpace(v.Text)) {
	case "true", "all", "inherit":
		return []string{Every}, nil
	case "false", "none":
		return []string{}, nil
	}
	written, err := splitNames(v, noun, strings.TrimSpace)
	return Distinct(written), err
}

// splitNames reads a YAML list, or names with commas or spaces between them.
func splitNames(v Value, noun string, prepare func(string) string) ([]string, error) {
	items := v.Items()
	if v.Kind != List {
		items = []Value{v}
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(",;，、", r) }
	var list []string
	for _, item := range items {
		if item.Kind != String {
			return nil, fmt.Errorf("must be the names of %s, all or none, not %s", noun, item.Kind)
		}
		for entry := range strings.FieldsFuncSeq(prepare(item.Text), isSeparator) {
			list = append(list, strings.Fields(names.Clean(entry))...)
		}
	}
	return list, nil
}

// Distinct returns the trimmed, non-empty items in order, each once. It is never nil.
func Distinct(items []string) []string {
	kept := []string{}
	seen := map[string]bool{"": true}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// FoldToolName gives WebSearch and web_search one spelling, and Claude Code's tools Pi's names.
func FoldToolName(name string) string {
	if names.HasWildcard(name) {
		return name
	}
	switch folded := spelling.Letters(name); folded {
	case "glob":
		return "find"
	case "multiedit":
		return "edit"
	default:
		return folded
	}
}
