package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (a *app) addRuleCommand(action mcpperm.Action, short string) *cobra.Command {
	rule := mcpperm.Rule{Action: action}
	var inProject bool
	cmd := &cobra.Command{
		Use:   action.String() + " PATTERN",
		Short: short,
		Long: short + `.

The rule becomes the last mcp rule of the policy, and nothing else in the file changes.
In PATTERN, * is any run of characters and ? is one. It may end in conditions,
in parentheses: read-only, destructive, or NAME=GLOB for an argument.`,
		Example: "  extension-settings mcp " + action.String() + " db\n  extension-settings mcp " + action.String() + " 'db:read_*' --project\n" +
			"  extension-settings mcp " + action.String() + " 'github(owner=acme)'",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rule.Pattern, rule.Scope = args[0], ruleScope(inProject)
			return a.withGateway(cmd.Context(), func(_ context.Context, g *gateway.Gateway) error { return a.addRule(g, rule) })
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "write the project's policy, not your own")
	if action == mcpperm.Deny {
		cmd.Flags().StringVar(&rule.Reason, "reason", "", "the `text` that the model is told (500 characters at most)")
	}
	return a.withWorkspace(cmd)
}

func ruleScope(inProject bool) mcpperm.Scope {
	if inProject {
		return mcpperm.Project
	}
	return mcpperm.Global
}

func (a *app) addRule(g *gateway.Gateway, rule mcpperm.Rule) error {
	authorizer := g.Authorizer()
	rule, err := authorizer.Rules().AddRule(rule)
	if err != nil {
		return err
	}
	a.say("Saved %s", rule)
	policy := authorizer.View(authz.Caller{}).Policy
	for _, earlier := range policy.Lifted(rule) {
		a.say("It makes an exception to %s", earlier)
	}
	for _, other := range authorizer.Rules().Overriding(rule, authorizer.PolicyCaller()) {
		a.say("Where both match, it is still overridden by %s", other)
	}
	if rule.Action == mcpperm.Ask && policy.Yolo() {
		a.say("Nobody is asked while yoloMode is on.")
	}
	if rule.Scope == mcpperm.Project && rule.Action != mcpperm.Deny && !authorizer.Workspace().Trusted() {
		a.say("The project is not trusted, so its rules can only tighten; %s.", workspace.HowToTrust)
	}
	named, patterns := g.UnmatchedRules([]mcpperm.Rule{rule})
	for _, p := range slices.Concat(named, patterns, policy.UnknownServers([]mcpperm.Rule{rule})) {
		a.note("%s; %s", p.Message, p.Next)
	}
	a.warnAll(policy.Problems())
	return nil
}

func (a *app) removeRuleCommand() *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:               "remove PATTERN",
		Short:             "Take a rule back",
		Long:              "Take a rule back. Nothing else in the file changes. The exit status is 1 if there is no such rule.",
		Example:           "  extension-settings mcp rules remove 'db:read_*'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFromCache(rulePatterns),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withGateway(cmd.Context(), func(_ context.Context, g *gateway.Gateway) error {
				rule, err := g.Authorizer().Rules().RemoveRule(ruleScope(inProject), args[0])
				if errors.Is(err, mcpperm.ErrNoSuchRule) {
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
		if rule.Pattern == pattern {
			return "the " + string(rule.Scope) + " policy has " + rule.String()
		}
	}
	return cmp.Or(spelling.Suggest(pattern, rulePatterns(g)), "see them with "+programName+" mcp rules")
}
