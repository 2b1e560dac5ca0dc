// Package pitools presents the gateway's tools in the forms that Pi takes: a
// view to register them from, and the answers to their calls.
package pitools

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Plan is what the bridge must know while Pi loads.
type Plan struct {
	View View `json:"view"`
	// Project and Trusted are what the view assumes.
	Project string `json:"project"`
	Trusted bool   `json:"trusted"`
	// Busy says that the host has work as soon as the session starts.
	Busy         bool   `json:"busy"`
	SearchSchema string `json:"searchSchema"`
}

// NewPlan returns the plan. It starts nothing.
func NewPlan(g *gateway.Gateway, caller gateway.Caller) Plan {
	ws := g.Authorizer().Workspace()
	plan := Plan{View: ViewOf(g, caller, nil), Project: ws.Project, Trusted: ws.Trusted(), SearchSchema: gateway.SearchSchema}
	// Problems are the host's to report: Pi may yet trust the project.
	plan.Busy, plan.View.Problems = g.HasWorkAtStart() || len(plan.View.Problems) > 0, nil
	return plan
}

// Found is the answer to ToolSearch.
type Found struct {
	Text  string   `json:"text"`
	Names []string `json:"names"`
}

// Search answers ToolSearch.
func Search(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, query string) Found {
	found := Found{Names: []string{}}
	found.Text = g.Search(ctx, caller, query).Text(func(t *catalog.Tool) string {
		found.Names = append(found.Names, t.Name)
		return "- " + t.Name + ": " + printable.FirstLine(t.Description, 160)
	})
	return found
}

// ForModel returns the result of a call, or its error, as Pi gives it to a model.
func ForModel(g *gateway.Gateway, answer gateway.Result, err error) json.RawMessage {
	if err != nil {
		answer.Raw = result.Error(err.Error())
	}
	isError := strconv.FormatBool(result.IsError(answer.Raw))
	return slices.Concat([]byte(`{"isError":`+isError+`,"content":`), g.Guard().Content(answer.Encoded()), []byte("}"))
}
