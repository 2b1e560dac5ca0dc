package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

const (
	// The first screen lists a few calls, and searches more.
	listedCalls   = 3
	searchedCalls = 200
)

// home is the first screen. A search from it reaches everything in the panel.
func (c Command) home() *menu {
	m := &menu{title: "MCP", top: true}
	statuses := c.Gateway.Statuses(gateway.Caller{})
	view := c.view()
	for _, status := range statuses {
		name := status.Server.Name
		m.add(row{group: "Servers", label: name, note: c.summary(status), run: c.browse(func() *menu { return c.serverMenu(name) })})
	}
	m.add(row{group: "Servers", label: "Add a server…", run: c.addServer})
	for _, t := range c.listedTools(statuses) {
		r := c.toolRow(view, t)
		r.label = t.identity.String()
		r.unlisted = true
		m.add(r)
	}
	for _, rule := range view.Rules() {
		m.add(c.ruleRow(rule))
	}
	m.add(row{group: "Rules", label: "Add a rule…", run: c.addRule})
	for _, grant := range c.rules().Grants() {
		m.add(c.grantRow(grant))
	}
	calls := c.callRows()
	for i, r := range calls {
		r.unlisted = i >= listedCalls
		m.add(r)
	}
	if len(calls) > listedCalls {
		m.add(row{group: "Recent calls", label: "More calls…", run: c.browse(func() *menu { return &menu{title: "MCP › Recent calls", rows: calls} })})
	}
	cfg := c.Gateway.Config()
	for _, setting := range cfg.SettingsAsWritten() {
		note := cmp.Or(setting.Written, setting.Default+" (default)")
		m.add(row{group: "Settings", label: setting.Key, note: note, run: c.choose(func() *menu { return c.settingMenu(setting) })})
	}

	var remarks []string
	if view.Yolo() {
		remarks = append(remarks, "yoloMode is on, so nothing is asked: every call that is not denied runs.")
	}
	for _, p := range slices.Concat(cfg.Problems, view.Problems()) {
		remarks = append(remarks, p.Error())
	}
	m.detail = c.shorten(strings.Join(remarks, "\n"))
	return m
}

func (c Command) view() authz.View { return c.Gateway.Authorizer().View(authz.Caller{}) }

func (c Command) rules() *policy.Manager { return c.Gateway.Authorizer().Rules() }

// callRows returns the latest calls of every project, the newest first.
func (c Command) callRows() []row {
	// A line that cannot be read is for mcp log to report.
	entries, _ := authz.ReadLog(c.Gateway.Authorizer().Workspace().Dirs, authz.LogFilter{Limit: searchedCalls})
	var rows []row
	for _, e := range slices.Backward(entries[max(0, len(entries)-searchedCalls):]) {
		tool := strings.Trim(e.Server+":"+e.Tool, ":")
		when := e.Time.Local().Format("Jan 2 15:04")
		rows = append(rows, row{
			group: "Recent calls", label: tool, note: fmt.Sprintf("%s · %s · %s", e.Outcome, when, e.Arguments),
			run: c.choose(func() *menu { return c.callMenu(tool, e) }),
		})
	}
	return rows
}

func (c Command) callMenu(tool string, e authz.Entry) *menu {
	lines := []string{
		fmt.Sprintf("Outcome: %s, after %d ms", e.Outcome, e.MS),
		"Decided by: " + e.Decider(),
		"Time: " + e.Time.Local().Format(time.DateTime),
		"Project: " + c.shorten(e.Project),
	}
	if e.Agent != "" {
		lines = append(lines, "Agent: "+e.Agent)
	}
	if arguments := gjson.ParseBytes(e.Arguments); arguments.IsObject() {
		for name, value := range arguments.ForEach {
			lines = append(lines, "  "+strings.Trim(name.Raw, `"`)+": "+value.Raw)
		}
	} else if arguments.Type != gjson.Null {
		lines = append(lines, "  "+arguments.Raw)
	}
	m := &menu{title: "MCP › Call of " + tool, detail: strings.Join(lines, "\n")}
	m.add(row{label: "Back", run: back})
	if e.Outcome == authz.Refused {
		m.add(c.waysToAllow(e)...)
	}
	return m
}

// waysToAllow returns the row that saves an allow for a refused call's tool. Where
// that would not help, or would erase a deny, it returns the row of the rule that stands in the way.
func (c Command) waysToAllow(e authz.Entry) []row {
	status := c.statusOf(e.Server)
	// In another project, the same name may be another server, under other rules.
	inThisProject := e.Project == c.Gateway.Authorizer().Workspace().Project
	if status.Server == nil || e.Tool == "" || !inThisProject {
		return nil
	}
	call := gateway.Call{Target: gateway.Target{Server: e.Server, Tool: e.Tool}}
	if gjson.ParseBytes(e.Arguments).IsObject() {
		call.Arguments = e.Arguments
	}
	rule := ruleFor(status.Server, ":"+e.Tool, policy.Allow)
	decision, wouldAllow := c.Gateway.Preview(call, rule)
	namesOneTool := !strings.ContainsAny(e.Tool, names.Wildcards+"()")
	replacesDeny := decision.Rule != nil && decision.Rule.Action == policy.Deny && decision.Rule.Pattern == rule.Pattern
	where := "in every project"
	if rule.Scope == policy.Project {
		where = "in this project"
	}
	switch {
	case decision.Action == policy.Allow:
		return nil
	case namesOneTool && wouldAllow && !replacesDeny:
		return []row{{label: "Allow calls like this", note: "any arguments, " + where, run: c.saving(rule)}}
	case decision.Rule != nil && decision.Rule.Key == "":
		r := c.ruleRow(*decision.Rule)
		r.group = "The rule that decides"
		return []row{r}
	}
	return nil
}

func (c Command) settingMenu(setting config.Setting) *menu {
	save := func(value string) (string, error) {
		file, err := c.Gateway.Config().SetSetting(setting.Key, strings.TrimSpace(value))
		return fmt.Sprintf("Saved %s in %s.", setting.Key, c.shorten(file)), err
	}
	choice := func(label, value string) row {
		if value == setting.Written {
			return row{label: label, note: "now", current: true, run: back}
		}
		return row{label: label, run: func(context.Context) (string, error) { return save(value) }}
	}
	m := &menu{title: "MCP › " + setting.Key, detail: setting.Description + "."}
	m.add(choice("The default, "+setting.Default, ""))
	for _, value := range setting.Choices {
		m.add(choice(value, value))
	}
	if setting.Written != "" && !slices.Contains(setting.Choices, setting.Written) {
		m.add(choice(setting.Written, setting.Written))
	}
	m.add(row{label: "Another value…", run: func(ctx context.Context) (string, error) {
		return c.enter(ctx, m.title, m.detail+"\nWrite the value as JSON.", setting.Written, save)
	}})
	return m
}

func (c Command) shorten(text string) string {
	return c.Gateway.Authorizer().Workspace().Env.ShortenHome(text)
}
