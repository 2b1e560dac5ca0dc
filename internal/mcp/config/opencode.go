package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// opencodeServers tells version 2's mcp.servers from a server called "servers".
func opencodeServers(mcp jsonfile.Value) jsonfile.Value {
	if servers := mcp.Get("servers"); servers.IsObject() && !slices.ContainsFunc(members(servers), isKeyOfEntry) {
		return servers
	}
	return mcp
}

func isKeyOfEntry(v jsonfile.Value) bool {
	return !v.IsObject() && slices.Contains(strings.Fields(serverKeys), v.Key)
}

// readOpenCodeRules reads the rules of versions 1 and 2. The rules of the agent
// that a session starts with come after the general rules of all files.
func (f *file) readOpenCodeRules(r *reader) {
	f.readOpenCodePermissions(r, f.root, 0)
	defaultAgent := f.root.Get("default_agent")
	for i, agent := range names.AppendNew([]string{"build"}, defaultAgent.Str) {
		isRead := slices.Contains([]string{"", "build", "plan"}, agent)
		for _, key := range []string{"mode", "agent", "agents"} {
			isRead = isRead || f.root.Get(key, agent).Exists()
			f.readOpenCodePermissions(r, f.root.Get(key, agent), 1+i)
		}
		if !isRead { // Another file defines the agent, and may restrict it.
			f.lists = append(f.lists, untranslated("default_agent", defaultAgent, "*"))
		}
	}
	f.readOpenCodePolicies(r, f.root.Get("policies"))
	f.readOpenCodePolicies(r, f.root.Get("experimental", "policies"))
}

// readOpenCodePermissions reads "tools", "permission" and "permissions", in which tools are named like db_*.
func (f *file) readOpenCodePermissions(r *reader, owner jsonfile.Value, rank int) {
	add := func(key string, at jsonfile.Value, action policy.Action, tools string) {
		f.ranked = append(f.ranked, rankedRule{amongOwnTools(ruleAt(key, at).Each(action, tools))[0], rank})
	}
	for _, tool := range r.object(owner.Get("tools")) {
		action := policy.Deny
		if r.flag(tool) {
			action = policy.Allow
		}
		add("tools", tool, action, tool.Key)
	}

	permission := owner.Get("permission")
	if permission.IsString() {
		add("permission", permission, r.effect(permission), "*")
	} else {
		for _, rule := range r.object(permission) {
			written := rule
			if rule.IsObject() { // For an MCP tool, only the pattern "*" in there can match.
				written = rule.Get("*")
			}
			if written.Exists() {
				add("permission", rule, r.effect(written), rule.Key)
			}
		}
	}

	for _, rule := range r.statements(owner.Get("permissions")) {
		tools := rule.Get("action").Str
		action := r.effect(rule.Get("effect"))
		switch {
		case strings.Trim(rule.Get("resource").Str, "*") == "":
			add("permissions", rule, action, tools)
		case action != policy.Allow && tools != "*":
			f.lists = append(f.lists, amongOwnTools(untranslated("permissions", rule, tools)))
		}
	}
}

// readOpenCodePolicies reads the statements about servers and tools. No permission lifts them.
func (f *file) readOpenCodePolicies(r *reader, list jsonfile.Value) {
	var servers, tools, unasked []policy.Rule
	for _, statement := range r.statements(list) {
		at := ruleAt("policies", statement)
		action := r.effect(statement.Get("effect"))
		resource := statement.Get("resource").Str
		kind, name, _ := strings.Cut(resource, ":")
		switch statement.Get("action").Str {
		case "mcp.use":
			servers = append(servers, at.Each(action, resource+":*")...)
		case "integration.use":
			if names.Match(kind, "mcp") {
				servers = append(servers, at.Each(action, cmp.Or(name, "*")+":*")...)
			}
		case "tool.use":
			if strings.Trim(name, "*") == "" {
				tools = append(tools, at.Each(action, kind)...)
			}
		case "tool.auto": // A deny of this action means that a person must approve.
			if strings.Trim(name, "*") == "" {
				unasked = append(unasked, at.Each(max(action, policy.Ask), kind)...)
			}
		}
	}
	f.lists = append(f.lists, amongOwnTools(servers), amongOwnTools(tools), amongOwnTools(unasked))
}

// statements reads a list of objects with an action, a resource and an effect. The list may be missing.
func (r *reader) statements(list jsonfile.Value) []jsonfile.Value {
	r.expect(list, list.IsArray() || !list.Exists() || list.IsNull(), "a list of rules")
	var statements []jsonfile.Value
	for _, item := range list.Items() {
		if item.Get("action").IsString() && item.Get("effect").Exists() {
			statements = append(statements, item)
		} else {
			r.fail(item, `a rule in "`+list.Key+`" has no "action" or "effect"`, "add it")
		}
	}
	return statements
}

// effect reads allow, ask or deny. Any other word denies.
func (r *reader) effect(v jsonfile.Value) policy.Action {
	var action policy.Action
	_ = action.UnmarshalText([]byte(oneOf(r, v, "allow", "ask", "deny")))
	return action
}

// readAgent reads OpenCode's default agent from Markdown, as far as its front matter may restrict a tool.
func (s source) readAgent(text textfile.Text) *file {
	f := &file{source: s, exists: true}
	definition, err := agentfile.Parse(text)
	if err != nil {
		return f.withProblems(problem.From(err))
	}
	var rules []policy.Rule
	for _, key := range []string{"tools", "permission"} {
		for _, field := range definition.Front.Get(key).Members() {
			at := policy.Rule{Key: key, Scope: policy.ServerEntry, File: s.Path, Line: field.Line}
			switch field.Text {
			case "allow", "true":
				rules = append(rules, at.Each(policy.Allow, field.Key)...)
			case "deny", "false":
				rules = append(rules, at.Each(policy.Deny, field.Key)...)
			default:
				rules = append(rules, at.Each(policy.Ask, field.Key)...)
			}
		}
	}
	for _, item := range definition.Front.Get("permissions").Items() {
		if item.Get("effect").Text != "allow" {
			at := policy.Rule{Key: "permissions", Scope: policy.ServerEntry, File: s.Path, Line: item.Line, Reason: untranslatedReason}
			f.lists = append(f.lists, amongOwnTools(at.Each(policy.Ask, item.Get("action").Text)))
		}
	}
	f.lists = append(f.lists, amongOwnTools(rules))
	return f
}
