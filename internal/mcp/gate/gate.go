// Package gate decides the calls that Pi's own MCP and pi-mcp-adapter are about
// to send. It works out what each call means, and leaves the rest to package authz.
package gate

import (
	"context"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A Verdict is the answer for a [Call].
type Verdict struct {
	// Refusal is what the model is told. Without one the call goes ahead.
	Refusal string `json:"refusal,omitempty"`
	// Asked says that the person has answered for this call.
	Asked bool `json:"asked,omitempty"`
	// Deferred says that the question is still open: the call only reads
	// metadata, and pi-permission-system may be about to ask the same.
	Deferred bool `json:"deferred,omitempty"`
}

// A Gate decides for one Pi and its subagents. It is safe for concurrent use.
type Gate struct {
	authorizer *authz.Authorizer
	adapter    *textfile.Cache[adapterTools]
}

// New returns a gate. It reads nothing yet.
func New(authorizer *authz.Authorizer) *Gate {
	return &Gate{authorizer, newAdapterCache(authorizer.Workspace().Dirs)}
}

// Authorize decides a call. A refusal is both in the verdict and the error.
func (g *Gate) Authorize(ctx context.Context, caller authz.Caller, call Call) (Verdict, error) {
	view := g.authorizer.View(caller)
	requests, err := g.requests(view.Config, call)
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{Asked: caller.Confirmed && permsys.DialogCovers(g.authorizer.Workspace().Dirs, call.Arguments)}
	for _, request := range requests {
		request.External = true
		request.OwnSwitches = call.Route != routePiTool && call.Route != routePiResource
		mayDefer := call.Deferrable && readsOnlyMetadata(request.Input) && !caller.Confirmed
		if mayDefer && view.Decide(request).Action == policy.Ask {
			verdict.Deferred = true
			continue
		}
		permit, err := view.Authorize(ctx, request)
		if err != nil {
			return Verdict{Refusal: err.Error()}, err
		}
		verdict.Asked = verdict.Asked || permit.Decision.By == policy.ByUser
		permit.Finish(authz.Forwarded)
	}
	return verdict, nil
}

func readsOnlyMetadata(input *policy.Input) bool {
	return input != nil && input.Tool == "" && input.Connect == ""
}
