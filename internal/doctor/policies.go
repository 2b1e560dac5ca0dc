package doctor

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcpconfig"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (e *examination) checkPolicies() {
	manager, err := mcpperm.New(mcpperm.Options{AgentDir: e.Agent, ProjectDir: e.Project, Approval: e.Approval, MCPConfig: e.MCPConfig})
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	caller := mcpperm.Caller{MoreServers: mcpconfig.Load(mcpconfig.OptionsFor(e.Workspace)).Names()}
	review, policy := manager.Review(caller), manager.Policy(caller)
	e.report(Problem, review.Problems...)
	if slices.ContainsFunc(e.Extensions(pi.Args{}), func(x pi.Extension) bool { return x.Name == "pi-permission-system" }) {
		e.report(Problem, review.Incompatible...)
		e.checkSecondGate(policy)
	}
	e.report(Note, slices.Concat(review.Incompatible, review.UnknownKeys, review.UnknownServers)...)
}

// checkSecondGate explains why pi-permission-system stops calls that an mcp rule allows.
func (e *examination) checkSecondGate(policy *mcpperm.Policy) {
	fallback := policy.Fallback()
	if fallback.Action == mcpperm.Allow || fallback.Action == mcpperm.Ask && policy.Yolo() || len(policy.Servers()) == 0 {
		return
	}
	const handover = "*__*"
	if document, err := jsonfile.Read(textfile.File{Path: fallback.File}); err == nil && document.Get("permission", handover).Exists() {
		return
	}
	e.report(Note, problem.Problem{
		File: fallback.File, Line: fallback.Line,
		Message: `pi-permission-system applies its fallback "` + fallback.Action.String() + `" to each MCP tool, even one that an mcp rule allows`,
		Next:    `to leave them to the mcp rules, add "` + handover + `": {"*": "allow"} to "permission"; take it out again if you uninstall extension-settings`,
	})
}
