// Package host is what the bridge talks to: one process for each Pi session,
// which routes the bridge's typed requests to the packages that do the work.
//
// While Pi loads, a short run of the binary makes a [Plan]. Once the session
// has started, [Serve] reads one line of greeting and then speaks JSON-RPC. The
// protocol is private, since the two ends ship together.
package host

import (
	"context"
	"io"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Host holds what the sessions of one Pi and its subagents share.
type Host struct {
	ws *workspace.Workspace
	// args are Pi's command-line arguments. They are set only while planning.
	args pi.Args
	// authorizer is shared, so that a grant holds on every route and for every subagent.
	authorizer *authz.Authorizer
	// running are the parts that the user's Pi has attached.
	running []bridge.Part
	// user is the session of the user's own Pi. It is nil while planning.
	user *session

	settings    settingsPart
	permissions permissionsPart
	gateway     gatewayPart
	subagents   subagentsPart
}

// A part is the Go side of a [bridge.Part]. It does nothing until it is used.
type part interface {
	// plan returns what the bridge must know while Pi loads. It is quick,
	// starts nothing and cannot fail: Pi always starts.
	plan(ctx context.Context) any
	// attach adds the part's methods to a session that is about to be served.
	attach(s *session)
	// close ends what the part has started.
	close()
}

func newHost(ws *workspace.Workspace, running []bridge.Part) *Host {
	h := &Host{ws: ws, running: running}
	h.authorizer = authz.New(ws, h.report)
	h.authorizer.Watch(authz.WatchOptions{AgentRules: true, Agents: h.listAgents})
	h.settings.host = h
	h.permissions.host = h
	h.gateway.host = h
	h.subagents.host = h
	return h
}

// report shows the user what has gone wrong while no call was waiting.
func (h *Host) report(err error) {
	if h.user != nil {
		h.user.warn(problem.From(err))
	}
}

func (h *Host) part(name bridge.Part) part {
	switch name {
	case bridge.Settings:
		return &h.settings
	case bridge.Permissions:
		return &h.permissions
	case bridge.Gateway:
		return &h.gateway
	default:
		return &h.subagents
	}
}

func (h *Host) runs(name bridge.Part) bool { return slices.Contains(h.running, name) }

// close closes the parts in reverse order, so that subagents end before the gateway that
// they use.
func (h *Host) close() {
	for _, name := range slices.Backward(bridge.Parts()) {
		h.part(name).close()
	}
	h.authorizer.Close()
}

// Serve is the host of the Pi at the other end of in and out, until in or ctx ends.
func Serve(ctx context.Context, agentDir string, in io.Reader, out io.Writer) error {
	s, err := accept(in, out)
	if err != nil {
		return err
	}
	ws, err := s.hello.workspace(agentDir)
	if err != nil {
		return err
	}
	h := newHost(ws, s.hello.Parts)
	h.user = s
	defer h.close()
	return h.serve(ctx, s)
}
