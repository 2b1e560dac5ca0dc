package panel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
)

// ruleFor returns a rule whose pattern is the server's name followed by suffix. For a
// server that the project defines, the rule goes into the project's policy, since
// another project may have a different server of that name.
func ruleFor(server *config.Server, suffix string, action policy.Action) policy.Rule {
	rule := policy.Rule{Pattern: server.Name + suffix, Action: action, Scope: policy.Global}
	if server.OfProject {
		rule.Scope = policy.Project
	}
	return rule
}

// saving returns the action that saves a rule, and reports its effect.
func (c Command) saving(rule policy.Rule) action {
	return func(ctx context.Context) (string, error) {
		if rule.Action == policy.Allow && c.hasOddServer(rule) {
			return "", fmt.Errorf("the pattern %q could stand for other servers as well; rename the server", rule.Pattern)
		}
		lines, err := c.Gateway.AddRule(ctx, rule)
		return c.shorten(strings.Join(lines, "\n")), err
	}
}

// hasOddServer reports whether the rule starts with a server's name that would be read as a pattern.
func (c Command) hasOddServer(rule policy.Rule) bool {
	return slices.ContainsFunc(c.Gateway.Config().Names(), func(name string) bool {
		return strings.ContainsAny(name, names.Wildcards+"()") && strings.HasPrefix(rule.Pattern, name)
	})
}

// decisionMenu offers to save the rule with each action. It starts on the rule's own.
func (c Command) decisionMenu(rule policy.Rule) *menu {
	m := &menu{title: "MCP › Rule " + rule.Pattern, detail: "The rule is saved in the " + string(rule.Scope) + " policy."}
	for _, action := range []policy.Action{policy.Allow, policy.Ask, policy.Deny} {
		changed := policy.Rule{Pattern: rule.Pattern, Action: action, Scope: rule.Scope}
		m.add(row{label: action.String(), current: action == rule.Action, run: c.saving(changed)})
	}
	return m
}

func (c Command) ruleRow(rule policy.Rule) row {
	note := rule.Action.String() + " · " + string(rule.Scope)
	return row{group: "Rules", label: rule.Pattern, note: note, run: c.choose(func() *menu { return c.ruleMenu(rule) })}
}

func (c Command) ruleMenu(rule policy.Rule) *menu {
	m := c.decisionMenu(rule)
	lines := []string{c.shorten(rule.String())}
	if rule.Reason != "" {
		lines = append(lines, "Reason: "+rule.Reason)
	}
	m.detail = c.shorten(strings.Join(append(lines, c.Gateway.Advice(rule)...), "\n"))
	if rule.Scope != policy.Global && rule.Scope != policy.Project {
		m.detail += "\nEdit the agent's file to change it."
		m.rows = []row{{label: "Back", run: back}}
		return m
	}
	// Saving a rule again would move it to the end, which can change what it means.
	now := slices.IndexFunc(m.rows, func(r row) bool { return r.current })
	m.rows[now].note = "now"
	m.rows[now].run = back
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
github(owner!=acme)
db:execute_sql(sql=*drop *)`

func (c Command) addRule(ctx context.Context) (string, error) {
	return c.enter(ctx, "MCP › Add a rule", ruleHelp, "", func(line string) (string, error) {
		pattern := strings.TrimSpace(line)
		if pattern == "" {
			return "", errors.New("a pattern is required")
		}
		m := &menu{title: "MCP › Rule " + pattern}
		groups := map[policy.Scope]string{policy.Global: "In every project", policy.Project: "In this project"}
		for _, scope := range []policy.Scope{policy.Global, policy.Project} {
			for _, r := range c.decisionMenu(policy.Rule{Pattern: pattern, Action: policy.Ask, Scope: scope}).rows {
				r.group = groups[scope]
				m.add(r)
			}
		}
		return c.choose(func() *menu { return m })(ctx)
	})
}

func (c Command) grantRow(grant policy.Grant) row {
	label := cmp.Or(grant.Server, "every server") + ":" + cmp.Or(grant.Tool, grant.Mode, "*")
	revoke := func(context.Context) (string, error) {
		c.rules().Revoke(grant)
		return label + " is no longer allowed for this session.", nil
	}
	m := &menu{title: "MCP › " + label, detail: "You allowed this until the session ends.", rows: []row{{label: "Take it back", run: revoke}}}
	return row{group: "Allowed for this session", label: label, note: "allow", run: c.choose(func() *menu { return m })}
}

// takesPath reports whether the tool has an argument that a folder could limit.
func takesPath(t tool) bool {
	for name, shape := range schema.ShapeOf(t.Input).Declared() {
		if policy.IsPathArgument(name, shape) {
			return true
		}
	}
	return false
}

const confineHelp = "Type a folder, or NAME=GLOB for an argument such as owner=acme. " +
	"A call that goes outside it is refused. Your other rules still decide the calls inside it."

// confine saves the same limit as mcp confine does.
func (c Command) confine(ctx context.Context, server *config.Server) (string, error) {
	return c.enter(ctx, "MCP › Confine "+server.Name, confineHelp, "", func(line string) (string, error) {
		lines, err := c.Gateway.Confine(ctx, server.Name, strings.TrimSpace(line), ruleFor(server, "", policy.Deny).Scope)
		return c.shorten(strings.Join(lines, "\n")), err
	})
}
