package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/mcpconfig"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (e *examination) checkPolicies() {
	manager, err := mcpperm.New(mcpperm.Options{AgentDir: e.Agent, ProjectDir: e.Project, Approval: e.Approval, MCPConfig: e.MCPConfig})
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	caller := mcpperm.Caller{MoreServers: mcpconfig.Load(mcpconfig.OptionsFor(e.Workspace)).Names()}
	review := manager.Review(caller)
	e.report(Problem, review.Problems...)
	e.report(Note, review.UnknownServers...)
	e.report(Note, review.Incompatible...)
}
