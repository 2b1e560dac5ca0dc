package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// excerptCodex returns the servers of Codex's config.toml as "mcpServers".
func excerptCodex(text textfile.Text) (string, error) {
	var config struct {
		Servers map[string]any `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(text.Content), &config); err != nil {
		return "", tomlProblem(text, err)
	}
	lines := serverLines(text)
	names := slices.SortedFunc(maps.Keys(config.Servers), func(a, b string) int { return cmp.Compare(lines[a], lines[b]) })
	var e excerpt
	for _, name := range names {
		entry, err := json.Marshal(config.Servers[name])
		if err != nil {
			entry = []byte("false") // it holds inf or nan, and is skipped as no object
		}
		e.add(lines[name], name, string(entry))
	}
	return `{"mcpServers":` + e.String() + "}", nil
}

// tomlProblem keeps the parser's first clause. A later one may quote a secret.
func tomlProblem(text textfile.Text, err error) problem.Problem {
	cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), ": ")
	p := problem.Problem{File: text.Path, Message: cause, Next: "fix the syntax error"}
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		p.Line, p.Column = at.Position()
	}
	return p
}

// serverLines returns the first line that names each server.
func serverLines(text textfile.Text) map[string]int {
	lines := map[string]int{}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text.Content)); parser.NextExpression(); {
		expression := parser.Expression()
		var path []string
		if expression.Kind == unstable.KeyValue {
			path = slices.Clone(table)
		}
		offset := 0
		for keys := expression.Key(); keys.Next(); {
			path = append(path, string(keys.Node().Data))
			offset = int(keys.Node().Raw.Offset)
		}
		if expression.Kind != unstable.KeyValue {
			table = path
		}
		if len(path) > 1 && path[0] == "mcp_servers" && lines[path[1]] == 0 {
			lines[path[1]] = text.Line(offset)
		}
	}
	return lines
}

func isCodexApprovalKey(key string) bool {
	return key == "default_tools_approval_mode" || key == "tools"
}

// readCodexApprovals reads the approval modes in one of Codex's entries.
func (d *draft) readCodexApprovals(e entry) {
	var rules []policy.Rule
	add := func(mode jsonfile.Value, tools string) {
		if !mode.Exists() {
			return
		}
		at := ruleAt(mode.Key, mode)
		switch oneOf(&d.reader, mode, "auto", "prompt", "writes", "approve") {
		case "approve":
			rules = append(rules, at.Each(policy.Allow, tools)...)
		case "auto":
			rules = slices.Concat(rules, at.Each(policy.Allow, tools), at.Each(policy.Ask, tools+"(destructive)"))
		case "writes":
			rules = slices.Concat(rules, at.Each(policy.Ask, tools), at.Each(policy.Allow, tools+"(read-only)"))
		default:
			rules = append(rules, at.Each(policy.Ask, tools)...)
		}
	}
	add(e.Get("default_tools_approval_mode"), "*")
	for _, tool := range members(e.Get("tools")) {
		// Parentheses in a tool's name would be read as conditions.
		pattern := strings.NewReplacer("(", "?", ")", "?").Replace(tool.Key)
		add(tool.Get("approval_mode"), pattern)
		if tool.Get("enabled").Raw == "false" {
			d.tools.restrict(ruleAt("tools", tool).Each(policy.Deny, pattern))
		}
	}
	d.tools.restrict(rules)
}
