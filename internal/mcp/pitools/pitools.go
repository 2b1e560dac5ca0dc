// Package pitools presents the gateway's tools in the forms that Pi takes: a
// view to register them from, and the answers to their calls.
package pitools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Plan is what the bridge must know while Pi loads.
type Plan struct {
	View View `json:"view"`
	// Project and Trusted are what the view assumes.
	Project string `json:"project"`
	Trusted bool   `json:"trusted"`
	// Busy says that the host has work as soon as the session starts.
	Busy bool `json:"busy"`

	SearchSchema    json.RawMessage `json:"searchSchema"`
	CallSchema      json.RawMessage `json:"callSchema"`
	CallDescription string          `json:"callDescription"`
	ReadSchema      json.RawMessage `json:"readSchema"`
	ReadDescription string          `json:"readDescription"`
}

// Plan returns the plan. It starts nothing.
func (s Session) Plan() Plan {
	ws := s.Gateway.Authorizer().Workspace()
	plan := Plan{
		View: s.View(nil), Project: ws.Project, Trusted: ws.Trusted(),
		SearchSchema: []byte(gateway.SearchSchema), CallSchema: []byte(gateway.CallSchema), CallDescription: gateway.CallDescription,
		ReadSchema: []byte(result.ReadSchema), ReadDescription: result.ReadDescription,
	}
	// Problems are the host's to report: Pi may yet trust the project.
	plan.Busy = s.Gateway.HasWorkAtStart() || len(plan.View.Problems) > 0
	plan.View.Problems = nil
	return plan
}

// A Query is a call of ToolSearch.
type Query struct {
	Query string `json:"query"`
	// Activates says that the model has no CallTool, so the tools will be declared to it.
	Activates bool `json:"activates"`
	// Instructed are the servers whose instructions the model has.
	Instructed []string `json:"instructed"`
}

// Found is the answer to ToolSearch.
type Found struct {
	Content json.RawMessage `json:"content"`
	// Names are the tools' names in Pi.
	Names []string `json:"names"`
	// Instructed are the servers whose instructions are in the content.
	Instructed []string `json:"instructed"`
}

// Search answers ToolSearch.
func (s Session) Search(ctx context.Context, query Query) (Found, error) {
	if strings.TrimSpace(query.Query) == "" {
		return Found{}, gateway.ErrNoQuery
	}
	found := s.Gateway.Search(ctx, s.Caller, query.Query)
	nameInPi := s.namer()
	answer := Found{Names: []string{}, Instructed: []string{}}
	for i, t := range found.Tools {
		answer.Names = append(answer.Names, nameInPi(t))
		if query.Activates { // Its declaration will say the rest.
			definition := &pool.ToolDefinition{Description: printable.FirstLine(t.Description, 160)}
			found.Tools[i] = &catalog.Tool{Name: answer.Names[i], ToolDefinition: definition, Source: t.Source}
		}
	}
	text := found.Answer(func(server string) bool {
		isNew := !slices.Contains(query.Instructed, server)
		if isNew {
			answer.Instructed = append(answer.Instructed, server)
		}
		return isNew
	})
	if query.Activates && len(found.Tools) > 0 {
		text = "These are now among your tools, with their parameters:\n" + text
	}
	answer.Content = s.Gateway.Guard().Content(ctx, result.FromText(text), result.Delivery{})
	return answer, nil
}

// Call is the tool call that a CallTool request stands for. The bridge asks Pi to make
// it, so that Pi's limits and other extensions' guards apply to the real tool.
type Call struct {
	gateway.Target
	// Name is the tool's name in Pi.
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Filter    string          `json:"jq"`
}

// Resolve reads the input of CallTool. With offered, the bridge will accept only
// a tool that Pi holds, and Pi holds no tool that the caller may not see.
func (s Session) Resolve(ctx context.Context, input json.RawMessage, offered bool) (Call, error) {
	call, err := gateway.ParseCall(string(input))
	if err != nil {
		return Call{}, err
	}
	if call.Name == names.ReadResult {
		return Call{Name: call.Name, Arguments: call.Arguments}, nil
	}
	t, err := s.Gateway.Find(ctx, s.Caller, call.Name, call.Arguments, offered)
	if err != nil {
		return Call{}, err
	}
	return Call{gateway.TargetOf(t), s.namer()(t), schema.Repair(t.Input, call.Arguments), call.Filter}, nil
}

// A Failure is a [Call] that has failed.
type Failure struct {
	Call
	// Invalid says that Pi has rejected the arguments, and has said why.
	Invalid bool `json:"invalid"`
}

// Explain returns what to add to the result of a failed call, or "".
func (s Session) Explain(failure Failure) string {
	t := s.Gateway.Lookup(s.Caller, failure.Target)
	if t != nil && failure.Invalid {
		return gateway.Schema(t)
	}
	return gateway.ExplainFailure(t, failure.Arguments)
}
