package host

import (
	"context"
	"errors"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// permissionsPart is the gate on other extensions' MCP tools. Its manager and
// its dialog also serve the gateway, even while the gate is switched off.
type permissionsPart struct {
	host *Host

	made       sync.Once
	shared     *mcpperm.Manager
	managerErr error
}

func (p *permissionsPart) plan(context.Context) any { return struct{}{} }

func (p *permissionsPart) attach(s *session) {
	s.calls["permissions/authorize"] = jsonrpc.Handle(newGate(p, s).authorize)
}

func (p *permissionsPart) close() {}

// manager returns the one manager of this Pi and its subagents, so that an
// approval holds on every route and one dialog is open at a time.
func (p *permissionsPart) manager() (*mcpperm.Manager, error) {
	p.made.Do(func() {
		p.shared, p.managerErr = gateway.NewPermissions(p.host.ws)
	})
	return p.shared, p.managerErr
}

// circumstances are what only the bridge knows about a call.
type circumstances struct {
	// Agents are those that other extensions say this session runs.
	Agents []string `json:"agents"`
	// Confirmed says that pi-permission-system puts this very call to the person.
	Confirmed bool `json:"confirmed"`
}

// permissionRequest returns a request of this session that lacks only its subject.
func (s *session) permissionRequest(c circumstances) mcpperm.Request {
	request := mcpperm.Request{Caller: mcpperm.Caller{Agent: s.agent}, Yes: c.Confirmed}
	if s.agent == "" {
		request.ClaimedAgents = c.Agents
	}
	request.Ask = authz.Asker(s.prompter())
	return request
}

// explainRefusal tells the person what the model is not told, if err is a refusal.
func (s *session) explainRefusal(err error) {
	if refusal, ok := errors.AsType[*mcpperm.Refusal](err); ok && refusal.Hint != "" {
		s.tell(levelWarning, refusal.Hint)
	}
}
