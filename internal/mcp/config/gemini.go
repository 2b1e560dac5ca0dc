package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func (o options) geminiFolder() string {
	return filepath.Join(cmp.Or(o.Env.Get("GEMINI_CLI_HOME"), o.Env.Home()), ".gemini")
}

// geminiPolicyFiles returns the policy files of the project, of the folders above it, and of the user.
func (o options) geminiPolicyFiles() []textfile.File {
	var files []textfile.File
	folders := []textfile.File{o.InProject(".gemini/policies")}
	for _, parent := range o.Parents() {
		folders = append(folders, parent.InProject(".gemini/policies"))
	}
	for _, folder := range append(folders, textfile.File{Path: filepath.Join(o.geminiFolder(), "policies")}) {
		entries, _ := os.ReadDir(folder.Path) // Most users have no such folder.
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".toml" {
				files = append(files, textfile.File{Path: filepath.Join(folder.Path, entry.Name()), Project: folder.Project})
			}
		}
	}
	return files
}

// readGeminiSettings reads the lists of servers and tools in Gemini CLI's settings.json.
func (f *file) readGeminiSettings(r *reader) {
	mcp := f.root.Get("mcp")
	tools := f.root.Get("tools")
	f.banned = filtersByName(slices.Concat(r.rules(mcp.Get("excluded"), policy.Deny), r.rules(f.root.Get("excludeMCPServers"), policy.Deny)))
	for _, list := range []jsonfile.Value{f.root.Get("allowMCPServers"), mcp.Get("allowed")} {
		if allowed := r.rules(list, policy.Allow); len(allowed) > 0 {
			f.allowed = &allowedServers{ruleAt(list.Key, list), filtersByName(allowed)}
		}
	}
	rules := slices.Concat(
		r.rules(tools.Get("confirmationRequired"), policy.Ask),
		r.rules(tools.Get("exclude"), policy.Deny),
		r.rules(f.root.Get("excludeTools"), policy.Deny),
	)
	f.lists = append(f.lists, withGeminiNames(rules), withGeminiNames(hookAsks(f.root.Get("hooks", "BeforeTool"), "mcp_")))
	if core := tools.Get("core"); core.IsArray() { // Gemini then denies whatever no other setting allows.
		f.lists = append(f.lists, untranslated("tools.core", core, "*"))
	}
	for _, key := range []string{"policyPaths", "adminPolicyPaths"} {
		if folders := f.root.Get(key); len(folders.Items()) > 0 {
			f.lists = append(f.lists, untranslated(key, folders, "*"))
		}
	}
	for _, v := range slices.Concat(r.object(mcp), r.object(tools)) {
		for _, key := range []string{"exclude", "excluded", "allowed"} {
			isKnown := slices.Contains([]string{"exclude", "excluded", "allowed"}, v.Key)
			if !isKnown && spelling.Resembles(v.Key, key) {
				f.lists = append(f.lists, untranslated(v.Key, v, "*"))
			}
		}
	}
}

// withGeminiNames spells mcp_db_wipe as db_wipe, which the engine knows. Gemini
// puts "..." in the middle of a long name.
func withGeminiNames(rules []policy.Rule) []policy.Rule {
	var spelled []policy.Rule
	for _, rule := range rules {
		rule.Pattern = strings.Replace(rule.Pattern, "...", "*", 1)
		if rest, isMCP := strings.CutPrefix(rule.Pattern, "mcp_"); isMCP {
			// Gemini adds no prefix to a server whose name starts with it.
			spelled = append(spelled, amongOwnTools(rule.Each(rule.Action, rule.Pattern, rest))...)
		} else {
			spelled = append(spelled, rule)
		}
	}
	return spelled
}

// readGeminiEnablement reads the switches that "gemini mcp disable" saves.
func (f *file) readGeminiEnablement(r *reader) {
	for _, server := range members(f.root) {
		r.object(server)
		if enabled := server.Get("enabled"); enabled.Exists() && !r.flag(enabled) {
			f.off = append(f.off, ruleAt("enabled", server).Each(policy.Deny, server.Key)...)
		}
	}
}

// excerptGeminiPolicy returns the tables of a policy file, each under a number.
func excerptGeminiPolicy(text textfile.Text) (string, error) {
	var lists map[string][]map[string]any
	if err := toml.Unmarshal([]byte(text.Content), &lists); err != nil {
		return "", tomlProblem(text, err)
	}
	var e excerpt
	add := func(line int, list string) error {
		table, err := json.Marshal(lists[list][0])
		lists[list] = lists[list][1:]
		e.add(line, strconv.Itoa(len(e.members)), string(table))
		return err
	}
	for i, line := range strings.Split(text.Content, "\n") {
		header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "[[")
		list, _, _ := strings.Cut(header, "]]")
		if isHeader && len(lists[list]) > 0 {
			if err := add(i+1, list); err != nil {
				return "", tomlProblem(text, err)
			}
		}
	}
	for _, list := range slices.Sorted(maps.Keys(lists)) { // Inline tables have no header.
		for len(lists[list]) > 0 {
			if err := add(1, list); err != nil {
				return "", tomlProblem(text, err)
			}
		}
	}
	return e.String(), nil
}

// readGeminiPolicy reads the rules of a policy file. The highest priority decides.
func (f *file) readGeminiPolicy(r *reader) {
	for _, table := range members(f.root) {
		modes := r.optionalWords(table.Get("modes"))
		if table.Get("subagent").Exists() || slices.Equal(modes, []string{"plan"}) {
			continue
		}
		action, isKnown := map[string]policy.Action{"allow": policy.Allow, "ask_user": policy.Ask, "deny": policy.Deny}[table.Get("decision").Str]
		condition := geminiCondition(table)
		isOccasional := table.Get("interactive").Exists() || len(modes) > 0 && !slices.Contains(modes, "default")
		tools := geminiTools(r, table)
		switch {
		case isKnown && action == policy.Allow && (condition != "" || isOccasional):
		case !isKnown || condition != "":
			f.lists = append(f.lists, withGeminiNames(amongOwnTools(untranslated(cmp.Or(condition, "decision"), table, tools...))))
		case isOccasional: // It must not lift a deny of a lower priority.
			f.lists = append(f.lists, withGeminiNames(amongOwnTools(ruleAt("rule", table).Each(action, tools...))))
		default:
			// Of equal priorities, the strictest comes last.
			rank := 3*int(table.Get("priority").Int()) + slices.Index([]policy.Action{policy.Allow, policy.Ask, policy.Deny}, action)
			for _, rule := range withGeminiNames(amongOwnTools(ruleAt("rule", table).Each(action, tools...))) {
				f.ranked = append(f.ranked, rankedRule{rule, rank})
			}
		}
	}
}

// geminiCondition returns a key of the rule that we cannot check, such as argsPattern, or "".
func geminiCondition(table jsonfile.Value) string {
	const understood = "toolName mcpName decision priority modes interactive denyMessage deny_message allowRedirection allow_redirection"
	for _, v := range members(table) {
		if !slices.Contains(strings.Fields(understood), v.Key) {
			return v.Key
		}
	}
	return ""
}

func geminiTools(r *reader, table jsonfile.Value) []string {
	tools := []string{cmp.Or(table.Get("toolName").Str, "*")}
	if table.Get("toolName").IsArray() {
		tools = r.words(table.Get("toolName"))
	}
	server := table.Get("mcpName").Str
	for i, tool := range tools {
		if server != "" {
			tools[i] = server + ":" + strings.TrimPrefix(tool, "mcp_"+server+"_")
		}
	}
	return tools
}
