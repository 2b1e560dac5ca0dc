package host

import (
	"context"
	"errors"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// A gate decides one session's calls to Pi's own MCP tools and pi-mcp-adapter's.
type gate struct {
	part    *permissionsPart
	session *session
	servers func() *config.Loader
}

func newGate(part *permissionsPart, s *session) gate {
	return gate{part, s, sync.OnceValue(func() *config.Loader {
		return config.NewLoader(part.host.ws)
	})}
}

type verdict struct {
	// Refusal is what the model is told. Without one the call goes ahead.
	Refusal string `json:"refusal,omitempty"`
	// Asked says that the person has answered for this call.
	Asked bool `json:"asked,omitempty"`
	// Deferred says that the question is still open: the call only reads
	// metadata, and pi-permission-system may be about to ask the same.
	Deferred bool `json:"deferred,omitempty"`
}

func (g gate) authorize(ctx context.Context, call gatedCall) (verdict, error) {
	manager, err := g.part.manager()
	if err != nil {
		return verdict{}, err
	}
	servers := g.servers().Load()
	subjects, err := call.subjects(servers)
	if err != nil {
		return verdict{}, err
	}
	v := verdict{Asked: call.Confirmed}
	request := g.request(call, servers, &v)
	for _, request.Subject = range subjects {
		if call.Deferrable && onlyLooks(request.Subject) {
			request.Ask = v.putOff
		}
		err := manager.Authorize(ctx, request)
		if refusal, ok := errors.AsType[*mcpperm.Refusal](err); ok {
			g.session.explainRefusal(refusal)
			return verdict{Refusal: refusal.Message}, nil
		}
		if err != nil {
			return verdict{}, err
		}
	}
	return v, nil
}

// request returns what the call's subjects have in common. It notes a question in v.
func (g gate) request(call gatedCall, servers *config.Config, v *verdict) mcpperm.Request {
	request := g.session.permissionRequest(call.circumstances)
	request.Arguments, request.MoreServers = call.Arguments, servers.Names()
	if call.Route == routePiTool {
		// The adapter applies approveTools itself.
		request.WhyAsk = servers.WhyAsk
	}
	if ask := request.Ask; ask != nil {
		request.Ask = func(ctx context.Context, question mcpperm.Question) (mcpperm.Answer, error) {
			v.Asked = true
			return ask(ctx, question)
		}
	}
	return request
}

// putOff is an asker that lets the call run, and has the bridge ask before the result is shown.
func (v *verdict) putOff(context.Context, mcpperm.Question) (mcpperm.Answer, error) {
	v.Deferred = true
	return mcpperm.Answer{Choice: mcpperm.Once}, nil
}

func onlyLooks(subject mcpperm.Subject) bool {
	call, ok := subject.(mcpperm.Call)
	return ok && call.Tool == "" && call.Connect == ""
}
