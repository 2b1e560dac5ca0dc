// Package authz is the one place where an MCP call is authorized.
//
// The shell, mcp serve, Pi's gateway and the gate on other extensions' tools all
// describe a call as a [Call], and [Authorizer.request] turns that into the one
// question for package mcpperm. So mcp check cannot say one thing while a call
// does another. What the policy, mcp.json or the caller's list of tools forbids
// is denied, and every call that is authorized here is logged.
package authz

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// An Authorizer decides for one session and its subagents, which share the
// person's grants. It is safe for concurrent use.
type Authorizer struct {
	workspace *workspace.Workspace
	loader    *config.Loader
	manager   *mcpperm.Manager
	log       *logWriter
	report    func(error)
	// reported has the problems of half-edited files that the person has heard of.
	reported sync.Map
}

// New returns an authorizer. It reads nothing yet. report hears of what goes
// wrong without stopping a call, and may be nil.
func New(ws *workspace.Workspace, report func(error)) *Authorizer {
	if report == nil {
		report = func(error) {}
	}
	// Only a directory that cannot be found is an error, and these are absolute.
	manager, _ := mcpperm.New(mcpperm.Options{AgentDir: ws.Agent, ProjectDir: ws.Project, Approval: ws.Approval})
	return &Authorizer{workspace: ws, loader: config.NewLoader(ws), manager: manager, log: newLogWriter(ws.Dirs, report), report: report}
}

// Workspace returns the workspace that the authorizer decides in.
func (a *Authorizer) Workspace() *workspace.Workspace { return a.workspace }

// Loader returns the session's one reader of mcp.json.
func (a *Authorizer) Loader() *config.Loader { return a.loader }

// Rules returns the manager, to edit and review rules and grants. Calls are decided by the methods here.
func (a *Authorizer) Rules() *mcpperm.Manager { return a.manager }

// Config returns the configuration in force now.
func (a *Authorizer) Config() *config.Config {
	cfg, unreadable := a.loader.InForce()
	for _, p := range unreadable {
		if _, reported := a.reported.LoadOrStore(p, true); !reported {
			a.report(p)
		}
	}
	return cfg
}

// Close closes the log.
func (a *Authorizer) Close() { a.log.close() }

// A Caller is someone who makes calls. The zero value is the user's own
// session, with nobody there to ask.
type Caller struct {
	// Agent names the agent whose rules count too.
	Agent string
	// ClaimedAgents are those of [mcpperm.Caller].
	ClaimedAgents []string
	// Tools, if it was written, has the only tools that the caller may use.
	// ExcludedTools has those that it may not. Both may also name Pi's own tools.
	Tools, ExcludedTools names.List
	// Allows, if set, must also agree. It is for what no list can say, such as "only tools that read".
	Allows func(names.Tool) bool

	// Prompter reaches a person, unless it is nil.
	Prompter prompt.Prompter
	// Yes consents beforehand, as --yes does.
	Yes bool
	// Confirmed says that pi-permission-system puts this very call to the person.
	Confirmed bool
	// NoSession keeps arguments out of the log, as pi --no-session asks.
	NoSession bool
}

// A Call is what a caller wants to do.
type Call struct {
	// Tool is the tool, where its true server and name are known.
	Tool names.Tool
	// Subject takes its place for a tool that is known only by some name, or
	// for another kind of call. Tool then has at most hints.
	Subject mcpperm.Subject

	// Arguments are a JSON object. Nil means that they are not known.
	Arguments   json.RawMessage
	Description string
	// External marks a call that another extension sends, to servers that may not be ours.
	External bool
}

// A View is the restrictions on one caller at one moment. It reads no file, so
// it suits many tools in a row.
type View struct {
	*mcpperm.Policy
	config *config.Config
	caller Caller
}

// View returns the restrictions on caller now.
func (a *Authorizer) View(caller Caller) View {
	cfg := a.Config()
	return View{a.manager.Policy(policyCaller(cfg, caller)), cfg, caller}
}

// PolicyCaller returns what the methods of [Authorizer.Rules] need to know of the user's session.
func (a *Authorizer) PolicyCaller() mcpperm.Caller { return policyCaller(a.Config(), Caller{}) }

func policyCaller(cfg *config.Config, caller Caller) mcpperm.Caller {
	return mcpperm.Caller{Agent: caller.Agent, ClaimedAgents: caller.ClaimedAgents, Servers: cfg.Entries, WhyAsk: cfg.WhyAsk}
}

// Offers reports whether some call of the tool could get through, so that it is worth showing.
func (v View) Offers(tool names.Tool) bool {
	return !v.caller.lacks(tool) && !v.AlwaysDenies(Invocation(tool))
}

// UsesHints reports whether a decision may change once a server's tools are known.
func (v View) UsesHints() bool {
	return v.Policy.UsesHints() || slices.ContainsFunc(v.config.Servers, (*config.Server).UsesHints)
}

// Usual returns the decision for a call of the tool that meets no condition on arguments.
func (v View) Usual(tool names.Tool) mcpperm.Action {
	call := Invocation(tool)
	call.Arguments = []byte("{}")
	return v.Decide(call).Action
}

// Summary is [View.Usual] for a person. It says if arguments can change the decision.
func (v View) Summary(tool names.Tool) string {
	if v.DependsOnArguments(Invocation(tool)) {
		return v.Usual(tool).String() + " (conditions)"
	}
	return v.Usual(tool).String()
}

// MayStart reports whether the server could have a tool for the caller.
func (v View) MayStart(server *config.Server) bool {
	return !server.AllHidden() && !v.caller.ExcludedTools.HasAllOf(server.Name) && !v.DeniesServer(server.Name)
}

func (c Caller) lacks(tool names.Tool) bool {
	return c.ExcludedTools.HasQualified(tool) || c.Tools.Written() != nil && !c.Tools.HasQualified(tool) || c.Allows != nil && !c.Allows(tool)
}

// Invocation returns a tool as package mcpperm takes it, with no arguments yet.
func Invocation(tool names.Tool) mcpperm.Invocation {
	return mcpperm.Invocation{
		Subject: mcpperm.Tool{Server: tool.Server, Name: tool.Name}, Hints: tool.Hints, Alias: tool.Alias, FormCounts: tool.FormCounts,
		Resource: tool.Resource,
	}
}

// request builds the permission request for a call. Nothing else does.
func (a *Authorizer) request(cfg *config.Config, caller Caller, call Call) mcpperm.Request {
	subject := Invocation(call.Tool)
	subject.Arguments = call.Arguments
	if call.Subject != nil {
		subject.Subject = call.Subject
	}
	request := mcpperm.Request{
		Caller: policyCaller(cfg, caller), Arguments: call.Arguments, Description: call.Description, Ask: asker(caller.Prompter),
		// An answer to a dialog that left part of the call out does not cover that part.
		Yes: caller.Yes || caller.Confirmed && (caller.Prompter == nil || permsys.DialogCovers(a.workspace.Dirs, call.Arguments)),
	}
	if server := cfg.Find(call.Tool.Server); server != nil {
		subject.Folders, request.ForProject = server.Folders, server.OfProject
	}
	request.Subject = subject
	return request
}

// Decide says what would become of a call, and asks nobody.
func (a *Authorizer) Decide(caller Caller, call Call) mcpperm.Decision {
	cfg := a.Config()
	request := a.request(cfg, caller, call)
	d := a.manager.Policy(request.Caller).Decide(request.Subject)
	if why := unavailable(cfg, caller, call); why != nil && d.Action != mcpperm.Deny {
		d.Action, d.By, d.Reason, d.Rule = mcpperm.Deny, mcpperm.ByConfig, why.Error(), nil
	}
	return d
}

// Authorize decides a call, and asks the person if need be. If the call may not
// go ahead, the error is a [*mcpperm.Refusal], holds [ErrUnavailable] or is that
// of ctx, and the refusal has been logged. Otherwise finish the permit.
func (a *Authorizer) Authorize(ctx context.Context, caller Caller, call Call) (*Permit, error) {
	cfg := a.Config()
	permit := &Permit{authorizer: a, config: cfg, caller: caller, call: call}
	err := unavailable(cfg, caller, call)
	if err == nil {
		permit.Decision, err = a.manager.Resolve(ctx, a.request(cfg, caller, call))
	}
	if err == nil && permit.Decision.By == mcpperm.ByUser { // The files may have changed while the person was thinking.
		err = unavailable(a.Config(), caller, call)
	}
	permit.began = time.Now()
	if errors.Is(err, ErrUnavailable) {
		permit.Decision = mcpperm.Decision{By: mcpperm.ByConfig, Server: call.Tool.Server, Tool: call.Tool.Name}
	}
	if err != nil {
		if !errors.Is(context.Cause(ctx), ErrPostponed) {
			permit.Finish(Refused)
		}
		return nil, err
	}
	return permit, nil
}

// ErrUnavailable is in the error for a tool that does not exist, or that the
// configuration hides or switches off.
var ErrUnavailable = errors.New("the tool is not available")

type unavailableError struct{ error }

func (u unavailableError) Unwrap() []error { return []error{u.error, ErrUnavailable} }

// Unavailable returns an error with that text, which holds [ErrUnavailable].
func Unavailable(format string, args ...any) error {
	return unavailableError{fmt.Errorf(format, args...)}
}

// unavailable returns why mcp.json or the caller's lists rule the call out, or nil.
func unavailable(cfg *config.Config, caller Caller, call Call) error {
	tool, server := call.Tool, cfg.Find(call.Tool.Server)
	if _, inPi := call.Subject.(mcpperm.PiTool); inPi && server != nil {
		// Pi knows neither excludeTools nor the name that it has there.
		guesses := names.Unsanitized(names.ParsePiName(tool.Server, tool.Alias).Tool)
		if slices.ContainsFunc(guesses, func(name string) bool {
			return server.Excludes(names.Tool{Server: tool.Server, Name: name, Alias: tool.Alias})
		}) {
			return Unavailable("there is no tool %.200q: the configuration hides it", tool.Alias)
		}
	}
	switch {
	case tool.Name == "":
		return nil
	case server != nil && !server.Enabled && !call.External:
		return Unavailable("MCP server %q is switched off", tool.Server)
	case server != nil && server.Hides(tool), caller.lacks(tool):
		return Unavailable("there is no tool %.200q: the configuration hides it", tool)
	}
	return nil
}

// asker puts mcpperm's questions to p. It is nil if p is.
func asker(p prompt.Prompter) mcpperm.Asker {
	if p == nil {
		return nil
	}
	return func(ctx context.Context, q mcpperm.Question) (mcpperm.Answer, error) {
		question := prompt.Question{Title: q.Title, Detail: q.Detail, Permission: true}
		for _, option := range q.Options {
			question.Options = append(question.Options, prompt.Option{Value: string(option.Choice), Label: option.Label})
		}
		question.Options = append(question.Options, prompt.Option{Value: string(mcpperm.No), Label: "No, and tell the model why", FollowUp: "Why not? The model is told."})
		answer, err := p.Ask(ctx, question)
		if errors.Is(err, prompt.ErrDismissed) {
			return mcpperm.Answer{Choice: mcpperm.No}, nil
		}
		return mcpperm.Answer{Choice: mcpperm.Choice(answer.Value), Reason: answer.Text}, err
	}
}
