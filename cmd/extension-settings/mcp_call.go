package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt/form"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func (a *app) callCommand() *cobra.Command {
	var yes bool
	var filter string
	var arguments json.RawMessage
	cmd := a.gatewayCommand(&cobra.Command{
		Use:   "call SERVER:TOOL [JSON]",
		Short: "Call a tool, and print its whole result",
		Long: `Call a tool, and print its whole result: the text, or with --json exactly what the server sent.

The tool may also be named as in mcp tools. JSON is an object of arguments, or - to read one from stdin.
--jq filters the JSON in the result's text, or with --json the whole of what the server sent.
The exit status is 1 if the call is refused or the tool reports an error.`,
		Example:           `  extension-settings mcp call files:read_text_file '{"path":"README.md"}'`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeFromCache(toolReferences),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, args []string) error {
		caller.Yes = yes && !g.Authorizer().Workspace().Env.InModelShell()
		if yes && !caller.Yes {
			a.note("--yes does not count here, because a model's shell started this command")
		}
		answer, err := a.call(ctx, g, caller, args[0], arguments)
		if err != nil {
			return explainFailedCall(err)
		}
		if filter != "" && !result.IsError(answer.Raw) {
			return a.printFiltered(ctx, answer, filter)
		}
		return a.printResult(answer)
	})
	// Stdin is read before signals are caught, so that Ctrl+C still ends a wait for it.
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		if filter != "" {
			if err := jq.Check(filter); err != nil {
				return err
			}
		}
		arguments, err = a.readArguments(args[1:])
		return err
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "answer yes if the policy says to ask")
	cmd.Flags().StringVar(&filter, "jq", "", "print the output of this jq `filter` for the result's JSON")
	return a.withJSON(cmd)
}

func toolReferences(g *gateway.Gateway) []string {
	var references []string
	for _, t := range g.Tools(gateway.Caller{}) {
		references = append(references, gateway.TargetOf(t).String())
	}
	return references
}

// readArguments returns the JSON object that args give, if they give any.
func (a *app) readArguments(args []string) (json.RawMessage, error) {
	if len(args) == 0 {
		return nil, nil
	}
	text, err := a.readText(args[0])
	if err != nil {
		return nil, err
	}
	return []byte(text), gateway.CheckArguments([]byte(text))
}

// readText returns arg or, for "-", what stdin has.
func (a *app) readText(arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	source, data, err := a.readPayload([]string{arg})
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(source, data)
	return text.Content, err
}

func (a *app) call(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, name string, arguments json.RawMessage) (gateway.Result, error) {
	busy := a.showBusy(g)
	defer busy.stop()
	if person := a.prompter(busy); person != nil {
		caller.Prompter = person
		caller.Elicit = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
			return form.Fill(ctx, person, server, params)
		}
	}
	busy.say("calling " + name)
	progress := func(params json.RawMessage) { busy.say(name + ": " + gateway.ProgressText(params)) }
	return g.Call(ctx, caller, gateway.Call{Name: name, Arguments: arguments, Progress: progress})
}

// explainFailedCall tells a no from a failure.
func explainFailedCall(err error) error {
	if refused, ok := errors.AsType[*policy.Refusal](err); ok {
		return no("%s\n%s", refused.Message, refused.Hint)
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered || errors.Is(err, authz.ErrUnavailable) {
		return no("%w", err)
	}
	return err
}

// longestSentences is how many characters a note shows of the text around the JSON.
const longestSentences = 2000

// printFiltered prints a line of compact JSON for each of the filter's values, as jq -c does.
func (a *app) printFiltered(ctx context.Context, answer gateway.Result, filter string) error {
	input := string(answer.Raw)
	if !a.json {
		var sentences string
		input, sentences = result.JSON(answer.Raw)
		if sentences != "" {
			a.note("the filter does not get this part of the result: %s", printable.Truncate(strings.TrimSpace(sentences), longestSentences))
		}
	}
	output, err := jq.Run(ctx, filter, input)
	if err != nil {
		return fmt.Errorf("the tool ran, but %w", err)
	}
	if output == "" {
		return nil
	}
	return a.printText(output)
}

func (a *app) printResult(answer gateway.Result) (err error) {
	if a.json {
		err = a.printRawJSON(string(answer.Raw))
	} else {
		err = a.printText(result.Text(answer.Encoded()))
	}
	if err == nil && result.IsError(answer.Raw) {
		return errNo
	}
	return err
}
