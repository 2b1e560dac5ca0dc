package mcpperm

import (
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/settingsstore/trust"
)

// An Approval says how to tell whether the project is trusted. See [trust.Approval].
type Approval = trust.Approval

// The ways to tell whether the project is trusted.
const (
	AsSaved     = trust.AsSaved // by Pi's trust.json
	Approved    = trust.Approved
	NotApproved = trust.NotApproved
)

// Options say where a [Manager] finds its files. The zero value finds them as Pi does.
type Options struct {
	AgentDir   string // by default $PI_CODING_AGENT_DIR, else ~/.pi/agent
	ProjectDir string // by default the working directory
	Approval   Approval

	// MCPConfig takes the place of mcp.json in the agent directory.
	MCPConfig string
	// Servers, unless nil, are the servers' names, and no mcp.json is read.
	Servers []string
}

// A Manager decides for one session: it follows the files, and remembers what
// the person has approved. It is safe for concurrent use.
type Manager struct {
	engine        *policy.Manager
	configuration func() *policy.Configuration
}

// New returns a manager. It reads nothing yet, and fails only if a directory
// cannot be worked out.
func New(options Options) (*Manager, error) {
	ws, err := workspace.New(workspace.Options{
		AgentDir: options.AgentDir, ProjectDir: options.ProjectDir, Approval: options.Approval, MCPConfig: options.MCPConfig,
	})
	if err != nil {
		return nil, err
	}
	m := &Manager{engine: policy.NewManager(ws)}
	if options.Servers == nil {
		loader := config.NewLoader(ws)
		m.configuration = func() *policy.Configuration { return loader.Load().Policy }
	} else {
		fixed := &policy.Configuration{Spellings: names.ServersNamed(options.Servers...)}
		m.configuration = func() *policy.Configuration { return fixed }
	}
	return m, nil
}

// Decide answers for subject, by the files as they are now, with no agent.
func (m *Manager) Decide(subject Subject) Decision {
	return m.Policy(Caller{}).Decide(subject)
}

// A Caller says who calls. The zero value is the user's own session.
type Caller struct {
	// Agent is the name, in any case, of the agent whose permission rules count too.
	Agent string
}

// Policy returns the rules in force for caller now. It costs one stat a file,
// and for an agent a listing of its two folders.
func (m *Manager) Policy(caller Caller) *Policy {
	return &Policy{m.engine.Policy(m.configuration(), policy.Caller{Agent: caller.Agent})}
}

// A Policy is the rules in force at one moment. It reads no policy file, so it
// suits many decisions in a row, and is safe for concurrent use. Approvals for
// the session count even if they come later.
type Policy struct{ engine *policy.Policy }

// Decide answers for subject.
func (p *Policy) Decide(subject Subject) Decision {
	return publicDecision(p.engine.Decide(subject.call()))
}

// Denies reports whether every call of the tool would be denied, whatever its
// arguments and hints. Such a tool need not be offered.
func (p *Policy) Denies(server, tool string) bool {
	return !p.engine.Offers(names.Tool{Server: server, Name: tool})
}

// DeniesServer reports whether no tool of the server could get through. There is
// then no need to start it.
func (p *Policy) DeniesServer(server string) bool { return !p.engine.MayStart(server) }

// Rules returns the rules of the policy files, in the order in which they count.
func (p *Policy) Rules() []Rule { return publicRules(p.engine.Rules()) }

// AddRule makes rule the last mcp rule of its scope, which is [Global] or
// [Project], and returns it with its file and line. A rule with the same pattern
// gives way to it. Nothing else in the file changes, and a file that cannot be
// understood is left as it is.
func (m *Manager) AddRule(rule Rule) (Rule, error) {
	added, err := m.engine.AddRule(policy.Rule{
		Pattern: rule.Pattern, Action: policy.Action(rule.Action), Reason: rule.Reason, ToolRule: rule.ToolRule, Scope: policy.Scope(rule.Scope),
	})
	if err != nil {
		return Rule{}, err
	}
	return publicRule(added), nil
}

// ErrNoSuchRule is in the error of [Manager.RemoveRule] for a rule that is not there.
var ErrNoSuchRule = policy.ErrNoSuchRule

// RemoveRule takes the rule with this pattern out of the [Global] or the [Project]
// scope, and returns it. Nothing else in the file changes.
func (m *Manager) RemoveRule(scope Scope, pattern string) (Rule, error) {
	removed, err := m.engine.RemoveRule(policy.Scope(scope), pattern)
	return publicRule(removed), err
}

// A Review is what is worth telling the author of the policies.
type Review struct {
	// Rules are those of every scope and every agent.
	Rules []Rule
	// Problems do not work as they were written: files that cannot be
	// understood, mistyped actions, and rules that can never decide.
	Problems []Problem
	// UnknownServers are rules that name no configured server, one for each name in a file.
	UnknownServers []Problem
}

// Review examines the policies of both scopes and of every agent, whoever the caller is.
func (m *Manager) Review(Caller) Review {
	review := m.engine.Review(m.configuration())
	return Review{publicRules(review.Rules), review.Problems, review.UnknownServers}
}

// A Grant is an approval that lasts as long as the manager. It turns ask into
// allow, and lifts no deny.
type Grant struct {
	Server string `json:"server"`
	// Tool is empty for all of the server, or for a kind of call that names no tool.
	Tool string `json:"tool,omitempty"`
	// Mode is the kind of call, such as mcp_call. It is empty for all of the server.
	Mode string `json:"mode,omitempty"`
}

// Grants returns this session's grants, by server and tool.
func (m *Manager) Grants() []Grant {
	var grants []Grant
	for _, grant := range m.engine.Grants() {
		grants = append(grants, Grant(grant))
	}
	return grants
}

// Revoke takes a grant back.
func (m *Manager) Revoke(grant Grant) { m.engine.Revoke(policy.Grant(grant)) }
