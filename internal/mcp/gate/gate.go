// Package gate decides the calls that Pi's own MCP and pi-mcp-adapter are about
// to send. It works out what each call means, and leaves the rest to package authz.
package gate

import (
	"context"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/mcpperm"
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

// Authorize decides a call. A refusal is both in the verdict and the error.
func Authorize(ctx context.Context, a *authz.Authorizer, caller authz.Caller, call Call) (Verdict, error) {
	requests, err := call.requests(a.Config())
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{Asked: caller.Confirmed && permsys.DialogCovers(a.Workspace().Dirs, call.Arguments)}
	for _, request := range requests {
		request.External = true
		if call.Deferrable && onlyLooks(request.Subject) {
			if d := a.Decide(caller, request); d.Action == mcpperm.Ask && !caller.Confirmed {
				verdict.Deferred = true
				continue
			}
		}
		permit, err := a.Authorize(ctx, caller, request)
		if err != nil {
			return Verdict{Refusal: err.Error()}, err
		}
		verdict.Asked = verdict.Asked || permit.Decision.By == mcpperm.ByUser
		permit.Finish(authz.Forwarded)
	}
	return verdict, nil
}

func onlyLooks(subject mcpperm.Subject) bool {
	call, ok := subject.(mcpperm.Call)
	return ok && call.Tool == "" && call.Connect == ""
}
