package main

import (
	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (a *app) addRuleCommand(action mcpperm.Action, short string) *cobra.Command {
	rule := mcpperm.Rule{Action: action, Scope: mcpperm.Global}
	var inProject bool
	cmd := &cobra.Command{
		Use:   action.String() + " PATTERN",
		Short: short,
		Long: short + `.

The rule becomes the last mcp rule of the policy, and nothing else in the file changes.
In PATTERN, * is any run of characters and ? is one.`,
		Example: "  extension-settings mcp " + action.String() + " db\n  extension-settings mcp " + action.String() + " 'db:read_*' --project",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if rule.Pattern = args[0]; inProject {
				rule.Scope = mcpperm.Project
			}
			return a.addRule(rule)
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "write the project's policy, not your own")
	if action == mcpperm.Deny {
		cmd.Flags().StringVar(&rule.Reason, "reason", "", "the `text` that the model is told (500 characters at most)")
	}
	return a.withWorkspace(cmd)
}

func (a *app) addRule(rule mcpperm.Rule) error {
	p, err := a.loadPermissions("")
	if err != nil {
		return err
	}
	if rule, err = p.AddRule(rule); err != nil {
		return err
	}
	a.say("Saved %s", rule)
	for _, other := range p.Overriding(rule, p.caller) {
		a.say("Where both match, it is still overridden by %s", other)
	}
	policy := p.Policy(p.caller)
	if rule.Action == mcpperm.Ask && policy.Yolo() {
		a.say("Nobody is asked while yoloMode is on.")
	}
	if rule.Scope == mcpperm.Project && rule.Action != mcpperm.Deny && !p.trust.Trusted {
		a.say("The project is not trusted, so its rules can only tighten; %s.", workspace.HowToTrust)
	}
	a.warnAll(policy.Problems())
	return nil
}
