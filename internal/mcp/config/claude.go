package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// Claude Code keeps every project's history in the file with its servers. Up to
// this size all of it is checked. Beyond, that would be most of the time that
// Pi waits for us, so only the parts that are used are.
const claudeCheckedInFull = 64 << 10

// excerptClaude returns the user's "mcpServers", and under its number in folders
// what Claude Code keeps for each of them. Of a worktree's main checkout, which any
// project can claim to have, it keeps only the servers that are switched off.
func excerptClaude(text textfile.Text, folders []string, mainCheckout string) (string, error) {
	root := gjson.Parse(text.Content)
	if len(text.Content) <= claudeCheckedInFull || !strings.HasSuffix(strings.TrimSpace(text.Content), "}") {
		document, err := jsonfile.Parse(text.Path, []byte(text.Content))
		if err != nil {
			return "", err
		}
		root = document.Root().Result
	}
	numbers := map[string]string{}
	for i, folder := range folders {
		for _, spelling := range []string{folder, paths.Resolve(folder)} {
			numbers[spelling] = strconv.Itoa(i)
			numbers[filepath.ToSlash(spelling)] = strconv.Itoa(i)
		}
	}
	var e excerpt
	keep := func(key string, value gjson.Result) {
		e.add(1+strings.Count(text.Content[:value.Index], "\n"), key, value.Raw)
	}
	for key, value := range root.ForEach {
		switch key.Str {
		case "mcpServers":
			keep(key.Str, value)
		case "projects":
			for folder, state := range value.ForEach {
				if number, ok := numbers[folder.Str]; ok {
					keep(number, state)
				} else if mainCheckout != "" && filepath.Clean(folder.Str) == mainCheckout {
					state.Raw = state.Get("{disabledMcpServers,disabledMcpjsonServers}").Raw
					keep(strconv.Itoa(len(folders)), state)
				}
			}
		}
	}
	return e.String(), nil
}

// readClaudeProjects reads what Claude Code keeps for the project and the
// folders above it in its repository. The nearest folder's entry wins.
func (f *file) readClaudeProjects(r *reader) {
	folders := slices.DeleteFunc(members(f.root), func(v jsonfile.Value) bool { return v.Key == "mcpServers" })
	slices.SortFunc(folders, func(a, b jsonfile.Value) int { return cmp.Or(len(b.Key)-len(a.Key), strings.Compare(b.Key, a.Key)) })
	for _, folder := range folders {
		for _, v := range members(folder) {
			switch v.Key {
			case "mcpServers":
				f.local = append(f.local, r.object(v)...)
			case "disabledMcpServers", "disabledMcpjsonServers":
				f.off = append(f.off, r.rules(v, policy.Deny)...)
			}
		}
	}
}

// readClaudeSettings reads Claude Code's settings.json and its siblings.
func (f *file) readClaudeSettings(r *reader) {
	f.off = r.rules(f.root.Get("disabledMcpjsonServers"), policy.Deny)
	f.banned = r.serverFilters(f.root.Get("deniedMcpServers"))
	if list := f.root.Get("allowedMcpServers"); list.Exists() && !list.IsNull() {
		f.allowed = &allowedServers{ruleAt(list.Key, list), r.serverFilters(list)}
	}
	r.object(f.root.Get("permissions"))
	var rules []policy.Rule
	// There a deny beats an ask, and nothing lifts either.
	for _, action := range []policy.Action{policy.Ask, policy.Deny} {
		for _, rule := range r.rules(f.root.Get("permissions", action.String()), action) {
			rule.Key = "permissions." + rule.Key
			rule.Pattern, _, _ = strings.Cut(rule.Pattern, "(") // We cannot check its condition, so it holds for the whole tool.
			if rule.Pattern == "*" || strings.HasPrefix(rule.Pattern, names.PiPrefix) {
				rules = append(rules, rule)
			}
			if action == policy.Deny && rule.Pattern == "ReadMcpResourceTool" {
				f.noResources = &rule
			}
		}
	}
	f.lists = append(f.lists, amongOwnTools(rules), hookAsks(f.root.Get("hooks", "PreToolUse"), names.PiPrefix))
}

// serverFilters reads allowedMcpServers or deniedMcpServers. The list may be missing.
func (r *reader) serverFilters(list jsonfile.Value) []serverFilter {
	r.expect(list, list.IsArray() || !list.Exists() || list.IsNull(), "a list of servers")
	var filters []serverFilter
	for _, item := range list.Items() {
		filter := serverFilter{
			at:      ruleAt(list.Key, item),
			name:    cmp.Or(item.Str, item.Get("serverName").Str),
			command: r.optionalWords(item.Get("serverCommand")),
			url:     item.Get("serverUrl").Str,
		}
		if filter.name == "" && filter.command == nil && filter.url == "" {
			r.fail(item, `an item of "`+list.Key+`" names no server`, `give it "serverName", "serverCommand" or "serverUrl"`)
		}
		filters = append(filters, filter)
	}
	return filters
}

// hookAsks asks about the MCP tools that a hook is set up for, since the hook may
// refuse a call. A matcher is a regular expression, of which the plain start is used.
func hookAsks(hooks jsonfile.Value, mcpPrefix string) []policy.Rule {
	var asks []policy.Rule
	for _, hook := range hooks.Items() {
		for alternative := range strings.FieldsFuncSeq(hook.Get("matcher").Str, func(r rune) bool { return strings.ContainsRune("|, ", r) }) {
			_, pattern, isMCP := strings.Cut(strings.TrimRight(alternative, "$)"), mcpPrefix)
			if special := strings.IndexAny(pattern, `.*+?[({\`); special >= 0 {
				if strings.ContainsRune("*?{", rune(pattern[special])) { // The character before it may be absent.
					special = max(special-1, 0)
				}
				pattern = pattern[:special]
			}
			if isMCP {
				asks = append(asks, untranslated("hooks."+hooks.Key, hook, mcpPrefix+pattern+"*")...)
			}
		}
	}
	return amongOwnTools(asks)
}

// ClaudeAllows returns, as patterns of ours, what Claude Code lets the servers
// here do without asking. An untrusted project's settings are left out.
func (c *Config) ClaudeAllows() []string {
	var patterns []string
	for _, f := range c.files {
		if f.dialect.layout != claudeSettings || !c.counts(f) {
			continue
		}
		for _, item := range f.root.Get("permissions", "allow").Items() {
			name, isMCP := strings.CutPrefix(item.Str, names.PiPrefix)
			server, tool, _ := strings.Cut(name, "__")
			if !isMCP || c.Find(server) == nil || strings.Contains(tool, "(") {
				continue
			}
			patterns = names.AppendNew(patterns, strings.TrimSuffix(server+":"+cmp.Or(tool, "*"), ":*"))
		}
	}
	return patterns
}
