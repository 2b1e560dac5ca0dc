package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (a *app) policyCommands() []*cobra.Command {
	return []*cobra.Command{
		a.checkCommand(),
		a.rulesCommand(),
		a.addRuleCommand(mcpperm.Allow, "Let the calls that match a pattern through"),
		a.addRuleCommand(mcpperm.Ask, "Ask before the calls that match a pattern"),
		a.addRuleCommand(mcpperm.Deny, "Refuse the calls that match a pattern"),
	}
}

// permissions are the policies that the flags select, seen as the gateway sees them.
type permissions struct {
	*mcpperm.Manager
	caller mcpperm.Caller
	trust  workspace.Trust
}

func (a *app) loadPermissions(agent string) (permissions, error) {
	w, err := a.workspace()
	if err != nil {
		return permissions{}, err
	}
	servers, err := a.loadServers()
	if err != nil {
		return permissions{}, err
	}
	manager, err := gateway.NewPermissions(w)
	caller := mcpperm.Caller{Agent: agent, MoreServers: servers.Names(), WhyAsk: servers.WhyAsk}
	return permissions{manager, caller, w.Trust()}, err
}

// describeTrust says what was assumed, since a shell cannot see all that Pi knows.
func (p permissions) describeTrust() string {
	if p.trust.Trusted {
		return "trusted: " + p.trust.Reason
	}
	return "not trusted, so its rules can only tighten: " + p.trust.Reason
}

// policyCommand gives a command that reports on the policy its flags, and loads the policy.
func (a *app) policyCommand(cmd *cobra.Command, report func(p permissions, policy *mcpperm.Policy, args []string) error) *cobra.Command {
	agent := cmd.Flags().String("agent", "", "add the rules of the agent with this `name`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		p, err := a.loadPermissions(*agent)
		if err != nil {
			return err
		}
		policy := p.Policy(p.caller)
		a.warnAll(policy.Problems())
		if *agent != "" && !policy.HasAgentRules() {
			a.note("no definition of the agent %q has a permission block", *agent)
		}
		return report(p, policy, args)
	}
	return a.withJSON(a.withWorkspace(cmd))
}

func (a *app) checkCommand() *cobra.Command {
	return a.policyCommand(&cobra.Command{
		Use:   "check REF",
		Short: "Say whether a call is allowed, and why",
		Long: `Say whether a call is allowed, and why.

REF is a tool's name in any spelling, or a call as a JSON object with the fields
tool, server, connect, describe and search. The exit status is 0 only for allow.`,
		Example: `  extension-settings mcp check db:read
  extension-settings mcp check mcp__db__read --agent explore
  extension-settings mcp check '{"connect": "db"}'`,
		Args: cobra.ExactArgs(1),
	}, a.check)
}

func (a *app) check(p permissions, policy *mcpperm.Policy, args []string) error {
	call, err := parseCall(args[0])
	if err != nil {
		return err
	}
	decision := policy.Decide(call)
	if a.json {
		err = a.printJSON(struct {
			mcpperm.Decision
			Approved bool `json:"approved"`
		}{decision, p.trust.Trusted})
	} else {
		err = a.printDecision(decision, p)
	}
	if err == nil && decision.Action != mcpperm.Allow {
		return errNo
	}
	return err
}

func parseCall(ref string) (mcpperm.Call, error) {
	ref = strings.TrimSpace(ref)
	if ref == "" {
		return mcpperm.Call{}, errors.New("the tool's name is empty; give one such as db:read")
	}
	if ref[0] != '{' {
		return mcpperm.Call{Tool: ref}, nil
	}
	var input struct {
		mcpperm.Call
		Args json.RawMessage `json:"args"`
	}
	decoder := json.NewDecoder(strings.NewReader(ref))
	decoder.DisallowUnknownFields() // A mistyped field would ask about another call.
	if err := cmp.Or(json.Unmarshal([]byte(ref), new(any)), decoder.Decode(&input)); err != nil {
		return mcpperm.Call{}, fmt.Errorf(`the call cannot be read: %w; write it as {"server": "db", "tool": "read"}`, err)
	}
	return input.Call, nil
}

func (a *app) printDecision(d mcpperm.Decision, p permissions) error {
	a.say("%s", d.Action)
	rows := [][]string{{"  because", d.Reason}}
	for _, rule := range d.Beaten {
		rows = append(rows, []string{"  beats", rule.String()})
	}
	return a.printTable(append(rows,
		[]string{"  targets", strings.Join(d.Targets, ", ")},
		[]string{"  project", p.describeTrust()}))
}

func (a *app) rulesCommand() *cobra.Command {
	return a.policyCommand(&cobra.Command{
		Use:   "rules",
		Short: "List the permission rules in force, in order, with their origins",
		Args:  cobra.NoArgs,
	}, a.listRules)
}

func (a *app) listRules(p permissions, policy *mcpperm.Policy, _ []string) error {
	if a.json {
		return a.printJSON(policy.Rules())
	}
	rows := [][]string{{"PATTERN", "ACTION", "SCOPE", "FROM"}}
	for _, rule := range policy.Rules() {
		rows = append(rows, ruleRow(rule))
	}
	fallback := ruleRow(policy.Fallback())
	fallback[0] = "(no match)"
	if err := a.printTable(append(rows, fallback)); err != nil {
		return err
	}
	if policy.Yolo() {
		a.say("yoloMode turns ask into allow.")
	}
	a.say("The project is %s.", p.describeTrust())
	return nil
}

func ruleRow(rule mcpperm.Rule) []string {
	if rule.File == "" {
		return []string{rule.Pattern, rule.Action.String(), "default"}
	}
	if rule.ToolRule {
		rule.Pattern += " (tool rule)"
	}
	return []string{rule.Pattern, rule.Action.String(), string(rule.Scope), rule.File + ":" + strconv.Itoa(rule.Line), rule.Reason}
}
