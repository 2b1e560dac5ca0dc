package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func (a *app) policyCommands() []*cobra.Command {
	return []*cobra.Command{
		a.checkCommand(),
		a.rulesCommand(),
		a.addRuleCommand(policy.Allow, "Allow the calls that match a pattern"),
		a.addRuleCommand(policy.Ask, "Ask before the calls that match a pattern"),
		a.addRuleCommand(policy.Deny, "Refuse the calls that match a pattern"),
		a.confineCommand(),
		a.logCommand(),
	}
}

func (a *app) checkCommand() *cobra.Command {
	var verbose bool
	var arguments json.RawMessage
	cmd := a.gatewayCommand(&cobra.Command{
		Use:   "check REF [JSON]",
		Short: "Say whether a call is allowed, and why",
		Long: `Say whether a call is allowed, and why, exactly as mcp call would decide it. Nothing is called.
REF is a tool's name in any spelling, or a call as a JSON object with the fields tool, server,
connect, describe and search. JSON is an object of arguments, or - to read one from stdin.
A server is started if its tools are not in the cache, or if a rule for the tool has conditions.
The exit status is 0 only for allow.`,
		Example: `  extension-settings mcp check db:read
  extension-settings mcp check db:run '{"sql": "drop table users"}'
  extension-settings mcp check mcp__db__read --agent worker
  extension-settings mcp check '{"connect": "db"}'`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeFromCache(toolReferences),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, args []string) error {
		call, written, err := parseCall(args[0])
		if err != nil {
			return err
		}
		if arguments == nil {
			arguments = written
		}
		view := g.Authorizer().View(caller.Caller)
		a.warnAll(view.Problems())
		busy := a.showBusy(g)
		decision, unlisted := g.Check(ctx, caller, call, arguments)
		busy.stop()
		_, noServer := errors.AsType[problem.Problem](unlisted)
		mistyped := (noServer || errors.Is(unlisted, authz.ErrUnavailable)) && len(view.Config.Entries) > 0
		if mistyped || unlisted != nil && (verbose || view.HasConditions(names.Tool{Server: decision.Server, Name: decision.Tool})) {
			a.note("deciding by the name alone: %v", unlisted)
		}
		return a.printDecision(decision, g.Authorizer().Workspace().Trust(), verbose)
	})
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		arguments, err = a.readArguments(args[1:])
		return err
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "also show the names that rules are matched against")
	return a.withJSON(cmd)
}

// parseCall reads REF, and returns any arguments that it has under "args".
func parseCall(ref string) (_ policy.Input, arguments json.RawMessage, _ error) {
	ref = strings.TrimSpace(ref)
	if ref == "" {
		return policy.Input{}, nil, errors.New("the tool's name is empty; give one such as db:read")
	}
	if ref[0] != '{' {
		return policy.Input{Tool: ref}, nil, nil
	}
	var input struct {
		policy.Input
		Args json.RawMessage `json:"args"`
	}
	decoder := json.NewDecoder(strings.NewReader(ref))
	decoder.DisallowUnknownFields() // A mistyped field would ask about another call.
	if err := cmp.Or(json.Unmarshal([]byte(ref), new(any)), decoder.Decode(&input)); err != nil {
		return policy.Input{}, nil, fmt.Errorf(`the call cannot be read: %w; write it as {"server": "db", "tool": "read"}`, err)
	}
	if text := gjson.ParseBytes(input.Args).String(); text != "" { // pi-mcp-adapter also takes them as a string.
		return input.Input, []byte(text), gateway.CheckArguments([]byte(text))
	}
	return input.Input, nil, nil
}

func (a *app) printDecision(d policy.Decision, trust workspace.Trust, verbose bool) (err error) {
	if a.json {
		err = a.printJSON(struct {
			policy.Decision
			Approved bool `json:"approved"`
		}{d, trust.Trusted})
	} else {
		a.say("%s", d.Action)
		rows := [][]string{{"  because", d.Reason}}
		for _, rule := range d.Beaten {
			rows = append(rows, []string{"  beats", rule.String()})
		}
		for _, missed := range d.Missed {
			rows = append(rows, []string{"  misses", missed.Rule.String() + ", because " + missed.Why})
		}
		if d.Accepted != "" {
			rows = append(rows, []string{"  accepts", d.Accepted})
		}
		if verbose {
			rows = append(rows, []string{"  targets", strings.Join(d.Targets, ", ")})
		}
		if !trust.Trusted && strings.Contains(d.Reason, "not trusted") {
			rows = append(rows, []string{"  project", describeDistrust(trust)})
		}
		err = a.printTable(rows)
	}
	if err == nil && d.Action != policy.Allow {
		return errNo
	}
	return err
}

func (a *app) rulesCommand() *cobra.Command {
	cmd := a.withJSON(a.gatewayCommand(&cobra.Command{
		Use:   "rules",
		Short: "List the permission rules in force, in order, with their origins",
		Args:  cobra.NoArgs,
	}, a.listRules))
	cmd.AddCommand(a.removeRuleCommand())
	return cmd
}

func (a *app) listRules(_ context.Context, g *gateway.Gateway, caller gateway.Caller, _ []string) error {
	view := g.Authorizer().View(caller.Caller)
	a.warnAll(view.Problems())
	if a.json {
		return a.printJSON(view.Rules())
	}
	rows := [][]string{{"PATTERN", "ACTION", "SCOPE", "FROM"}}
	for _, rule := range slices.Concat(view.Rules(), view.Config.Policy.Restrictions()) {
		rows = append(rows, ruleRow(rule))
	}
	fallback := ruleRow(view.Fallback())
	fallback[0] = "(no match)"
	if err := a.printTable(append(rows, fallback)); err != nil {
		return err
	}
	if view.Yolo() {
		a.say("yoloMode turns ask into allow.")
	}
	trust := g.Authorizer().Workspace().Trust()
	if !trust.Trusted && slices.ContainsFunc(view.Rules(), loosensInProject) {
		a.say("The project is %s.", describeDistrust(trust))
	}
	return nil
}

func ruleRow(rule policy.Rule) []string {
	if rule.File == "" {
		return []string{rule.Pattern, rule.Action.String(), "default"}
	}
	if rule.ToolRule && rule.Key == "" {
		rule.Pattern += " (tool rule)"
	}
	return []string{rule.Pattern, rule.Action.String(), cmp.Or(rule.Key, string(rule.Scope)), rule.File + ":" + strconv.Itoa(rule.Line), rule.Reason}
}
