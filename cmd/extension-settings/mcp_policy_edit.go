package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

func (a *app) addRuleCommand(action policy.Action, short string) *cobra.Command {
	rule := policy.Rule{Action: action}
	var inProject bool
	cmd := &cobra.Command{
		Use:   action.String() + " PATTERN",
		Short: short,
		Long: short + `.

The rule becomes the last mcp rule of the policy, and nothing else in the file changes.
In PATTERN, * is any run of characters and ? is one. It may end in conditions,
in parentheses: read-only, destructive, or NAME=GLOB for an argument.
In a deny or an ask, NAME!=GLOB holds for every other value of the argument.`,
		Example: "  extension-settings mcp " + action.String() + " db\n  extension-settings mcp " + action.String() + " 'db:read_*' --project\n" +
			"  extension-settings mcp " + action.String() + " 'github(owner=acme)'",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rule.Pattern = args[0]
			rule.Scope = ruleScope(inProject)
			return a.withGateway(cmd.Context(), func(ctx context.Context, g *gateway.Gateway) error {
				lines, err := g.AddRule(ctx, rule)
				return a.report(g, lines, err)
			})
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "write the project's policy, not your own")
	if action == policy.Deny {
		cmd.Flags().StringVar(&rule.Reason, "reason", "", "the `text` that the model is told (500 characters at most)")
	}
	return a.withWorkspace(cmd)
}

func ruleScope(inProject bool) policy.Scope {
	if inProject {
		return policy.Project
	}
	return policy.Global
}

// report prints what an edit of the policy has come to.
func (a *app) report(g *gateway.Gateway, lines []string, err error) error {
	if err != nil {
		return err
	}
	for _, line := range lines {
		if warning, isWarning := strings.CutPrefix(line, policy.Warning); isWarning {
			a.note("%s", warning)
		} else {
			a.say("%s", line)
		}
	}
	a.warnAll(g.Authorizer().View(authz.Caller{}).Problems())
	return nil
}

func (a *app) confineCommand() *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:   "confine SERVER FOLDER|NAME=GLOB",
		Short: "Keep a server to one folder, or to one value of an argument",
		Long: `Keep a server to one folder, or to one value of an argument.

It saves a limit: a call that goes outside is refused, and your other rules still decide the calls inside.
For a folder it finds the arguments that hold paths. Read-only tools that take no arguments are exempt.
It starts the server, and prints which argument limits each tool and which tools are now refused.`,
		Example:           "  extension-settings mcp confine files ~/notes\n  extension-settings mcp confine github owner=acme --project",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeFromCache(serverNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withGateway(cmd.Context(), func(ctx context.Context, g *gateway.Gateway) error {
				lines, err := g.Confine(ctx, args[0], args[1], ruleScope(inProject))
				return a.report(g, lines, err)
			})
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "write the project's policy, not your own")
	return a.withWorkspace(cmd)
}

func (a *app) removeRuleCommand() *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:               "remove PATTERN",
		Short:             "Remove a rule",
		Long:              "Remove a rule. Nothing else in the file changes. The exit status is 1 if there is no such rule.",
		Example:           "  extension-settings mcp rules remove 'db:read_*'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFromCache(rulePatterns),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withGateway(cmd.Context(), func(_ context.Context, g *gateway.Gateway) error {
				rule, err := g.Authorizer().Rules().RemoveRule(ruleScope(inProject), args[0])
				if errors.Is(err, policy.ErrNoSuchRule) {
					return no("%w; %s", err, whereElse(g, args[0]))
				} else if err != nil {
					return err
				}
				a.say("Removed %s", rule)
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "edit the project's policy, not your own")
	return a.withWorkspace(cmd)
}

func rulePatterns(g *gateway.Gateway) []string {
	var patterns []string
	for _, rule := range g.Authorizer().View(authz.Caller{}).Rules() {
		patterns = append(patterns, rule.Pattern)
	}
	return patterns
}

// whereElse is the next step for a pattern that the chosen scope lacks.
func whereElse(g *gateway.Gateway, pattern string) string {
	for _, rule := range g.Authorizer().View(authz.Caller{}).Rules() {
		if rule.Pattern != pattern {
			continue
		}
		found := "the " + string(rule.Scope) + " policy has " + rule.String()
		if rule.Scope == policy.Project {
			return found + ", so add --project"
		}
		return found
	}
	return cmp.Or(spelling.Suggest(pattern, rulePatterns(g)), "see them with "+programName+" mcp rules")
}
