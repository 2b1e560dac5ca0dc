package panel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// ruleFor returns a rule whose pattern is the server's name and then suffix. It
// is the project's if another project may have a different server of that name.
func ruleFor(server *config.Server, suffix string, action mcpperm.Action) mcpperm.Rule {
	rule := mcpperm.Rule{Pattern: server.Name + suffix, Action: action, Scope: mcpperm.Global}
	if server.OfProject {
		rule.Scope = mcpperm.Project
	}
	return rule
}

// saving returns the action that adds rules, in order, and says what they come to.
func (c Command) saving(rules ...mcpperm.Rule) action {
	return func(context.Context) (string, error) {
		var lines []string
		var saved []mcpperm.Rule
		for _, rule := range rules {
			if rule.Action == mcpperm.Allow && c.hasOddServer(rule) {
				return "", fmt.Errorf("the pattern %q could stand for other servers as well; rename the server", rule.Pattern)
			}
			added, err := c.rules().AddRule(rule)
			if err != nil {
				return "", err
			}
			saved = append(saved, added)
			lines = append(lines, fmt.Sprintf("Saved %s: %s", added.Pattern, added.Action))
		}
		for _, rule := range saved {
			for _, remark := range c.remarksOn(rule, saved) {
				if !slices.Contains(lines, remark) {
					lines = append(lines, remark)
				}
			}
		}
		return strings.Join(lines, "\n"), nil
	}
}

// hasOddServer reports whether the rule starts with a server's name that would be read as a pattern.
func (c Command) hasOddServer(rule mcpperm.Rule) bool {
	return slices.ContainsFunc(c.Gateway.Config().Names(), func(name string) bool {
		return strings.ContainsAny(name, names.Wildcards+"()") && strings.HasPrefix(rule.Pattern, name)
	})
}

// remarksOn says where a rule does more or less than it seems to. It is silent about the known rules.
func (c Command) remarksOn(rule mcpperm.Rule, known []mcpperm.Rule) []string {
	var remarks []string
	remark := func(format string, others []mcpperm.Rule) {
		for _, other := range others {
			if !slices.ContainsFunc(known, func(k mcpperm.Rule) bool { return k.Pattern == other.Pattern && k.Scope == other.Scope }) {
				remarks = append(remarks, fmt.Sprintf(format, other.Pattern, other.Action, other.Scope))
			}
		}
	}
	authorizer, view := c.Gateway.Authorizer(), c.view()
	remark("This makes an exception to %s: %s (%s).", view.Lifted(rule))
	remark("Where both match, %s: %s (%s) overrides this.", c.rules().Overriding(rule, authorizer.PolicyCaller()))
	if rule.Scope == mcpperm.Project && rule.Action != mcpperm.Deny && !authorizer.Workspace().Trusted() {
		remarks = append(remarks, "The project is not trusted, so its rules can only tighten; "+workspace.HowToTrust+".")
	}
	named, patterns := c.Gateway.UnmatchedRules([]mcpperm.Rule{rule})
	for _, p := range slices.Concat(named, patterns, view.UnknownServers([]mcpperm.Rule{rule})) {
		remarks = append(remarks, p.Message+"; "+p.Next)
	}
	return remarks
}

// decisionMenu offers to save the rule with each action. It starts on the rule's own.
func (c Command) decisionMenu(rule mcpperm.Rule) *menu {
	m := &menu{title: "MCP › Rule " + rule.Pattern, detail: "The rule is saved in the " + string(rule.Scope) + " policy."}
	for _, action := range []mcpperm.Action{mcpperm.Allow, mcpperm.Ask, mcpperm.Deny} {
		changed := mcpperm.Rule{Pattern: rule.Pattern, Action: action, Scope: rule.Scope}
		m.add(row{label: action.String(), current: action == rule.Action, run: c.saving(changed)})
	}
	return m
}

func (c Command) ruleRow(rule mcpperm.Rule) row {
	note := rule.Action.String() + " · " + string(rule.Scope)
	return row{group: "Rules", label: rule.Pattern, note: note, run: c.choose(func() *menu { return c.ruleMenu(rule) })}
}

func (c Command) ruleMenu(rule mcpperm.Rule) *menu {
	m := c.decisionMenu(rule)
	lines := []string{c.shorten(rule.String())}
	if rule.Reason != "" {
		lines = append(lines, "Reason: "+rule.Reason)
	}
	m.detail = strings.Join(append(lines, c.remarksOn(rule, nil)...), "\n")
	if rule.Scope != mcpperm.Global && rule.Scope != mcpperm.Project {
		m.detail += "\nEdit the agent's file to change it."
		m.rows = []row{{label: "Back", run: back}}
		return m
	}
	// Saving a rule again would move it to the end, which can change what it means.
	now := slices.IndexFunc(m.rows, func(r row) bool { return r.current })
	m.rows[now].note, m.rows[now].run = "now", back
	if rule.ToolRule {
		m.rows = m.rows[now : now+1]
	}
	m.add(row{label: "Remove the rule", run: func(context.Context) (string, error) {
		_, err := c.rules().RemoveRule(rule.Scope, rule.Pattern)
		return fmt.Sprintf("Removed %s: %s", rule.Pattern, rule.Action), err
	}})
	return m
}

const ruleHelp = `Type a pattern. It may end in conditions.
db
db:read_*
*(read-only)
github(owner=acme)
db:execute_sql(sql=*drop *)`

func (c Command) addRule(ctx context.Context) (string, error) {
	return c.enter(ctx, "MCP › Add a rule", ruleHelp, "", func(line string) (string, error) {
		pattern := strings.TrimSpace(line)
		if pattern == "" {
			return "", errors.New("a pattern is required")
		}
		m := &menu{title: "MCP › Rule " + pattern}
		groups := map[mcpperm.Scope]string{mcpperm.Global: "In every project", mcpperm.Project: "In this project"}
		for _, scope := range []mcpperm.Scope{mcpperm.Global, mcpperm.Project} {
			for _, r := range c.decisionMenu(mcpperm.Rule{Pattern: pattern, Action: mcpperm.Ask, Scope: scope}).rows {
				r.group = groups[scope]
				m.add(r)
			}
		}
		return c.choose(func() *menu { return m })(ctx)
	})
}

func (c Command) grantRow(grant mcpperm.Grant) row {
	label := cmp.Or(grant.Server, "every server") + ":" + cmp.Or(grant.Tool, grant.Mode, "*")
	revoke := func(context.Context) (string, error) {
		c.rules().Revoke(grant)
		return "Took back the grant for " + label + ".", nil
	}
	m := &menu{title: "MCP › Grant for " + label, detail: "Allowed until this session ends.", rows: []row{{label: "Take it back", run: revoke}}}
	return row{group: "Session grants", label: label, note: "allow", run: c.choose(func() *menu { return m })}
}

// takesPath reports whether the rules of [Command.confine] could let a call of the tool through.
func takesPath(t tool) bool { return gjson.GetBytes(t.Input, "properties.path*").Exists() }

const confineHelp = "Type the folder. A call is then denied unless its path, or all of its paths, lie in that folder. " +
	"That includes the tools that have no such argument, and those that an earlier rule allows."

// confine denies a server, and makes exceptions for the paths in one folder.
func (c Command) confine(ctx context.Context, server *config.Server) (string, error) {
	title := "MCP › Confine " + server.Name
	return c.enter(ctx, title, confineHelp, "", func(line string) (string, error) {
		glob, err := c.folderGlob(strings.TrimSpace(line))
		if err != nil {
			return "", err
		}
		// The deny is saved first, so that a failure leaves less allowed and not more.
		deny, inside := ruleFor(server, "", mcpperm.Deny), "path*="+glob+")"
		ask := ruleFor(server, "("+inside, mcpperm.Ask)
		m := &menu{title: title, detail: "What may it do in " + glob + "?", rows: []row{
			{label: "Read, and ask before a change", run: c.saving(deny, ask, ruleFor(server, "(read-only, "+inside, mcpperm.Allow))},
			{label: "Ask before every call", run: c.saving(deny, ask)},
			{label: "Everything", run: c.saving(deny, ruleFor(server, "("+inside, mcpperm.Allow))},
		}}
		notice, err := c.choose(func() *menu { return m })(ctx)
		// The new rules override this one, which would go on reading as if it counted.
		replaced := ruleFor(server, "(read-only)", mcpperm.Allow)
		isReplaced := func(r mcpperm.Rule) bool {
			return r.Pattern == replaced.Pattern && r.Scope == replaced.Scope && r.Action == replaced.Action
		}
		if err == nil && slices.ContainsFunc(c.view().Rules(), isReplaced) {
			_, err = c.rules().RemoveRule(replaced.Scope, replaced.Pattern)
			notice += "\nRemoved " + replaced.Pattern + ": allow"
		}
		return notice, err
	})
}

// folderGlob returns the glob of a condition for everything in a folder.
func (c Command) folderGlob(typed string) (string, error) {
	ws := c.Gateway.Authorizer().Workspace()
	folder := ws.Env.ExpandHome(typed)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(ws.Project, folder)
	}
	if info, err := os.Stat(folder); typed == "" || err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %q", typed)
	}
	glob := c.shorten(filepath.ToSlash(filepath.Join(folder, "*")))
	switch {
	case strings.ContainsAny(folder, names.Wildcards+`"`):
		return "", fmt.Errorf(`a rule cannot name the folder %s, which has *, ? or " in its path`, folder)
	case strings.ContainsAny(folder, ",()"):
		return `"` + glob + `"`, nil
	}
	return glob, nil
}
