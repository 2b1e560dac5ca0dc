// Package authz is the one place where an MCP call is authorized and logged.
//
// The shell, mcp serve, Pi's gateway, the gate on other extensions' tools and
// package mcpperm all take a [View], which is one snapshot of mcp.json and the
// policy, and have it decide. So mcp check cannot say one thing while a call does another.
package authz

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// An Authorizer decides for one session and its subagents, which share the
// person's grants. It is safe for concurrent use.
type Authorizer struct {
	workspace *workspace.Workspace
	loader    *config.Loader
	manager   *policy.Manager
	log       *logWriter
	report    func(error)
	// reported has the problems of half-edited files that the person has heard of.
	reported sync.Map
	// watch is nil unless [Authorizer.Watch] was called.
	watch *watch

	shellRules     func() []shellRules
	ignoresAnswers bool
}

// New returns an authorizer. It reads nothing yet. report hears of what goes
// wrong without stopping a call, and may be nil.
func New(ws *workspace.Workspace, report func(error)) *Authorizer {
	if report == nil {
		report = func(error) {}
	}
	return &Authorizer{
		workspace:  ws,
		loader:     config.NewLoader(ws),
		manager:    policy.NewManager(ws),
		log:        &logWriter{dirs: ws.Dirs, report: report},
		report:     report,
		shellRules: sync.OnceValue(func() []shellRules { return readShellRules(ws.Env) }),
	}
}

// Workspace returns the workspace that the authorizer decides in.
func (a *Authorizer) Workspace() *workspace.Workspace { return a.workspace }

// Loader returns the session's one reader of mcp.json.
func (a *Authorizer) Loader() *config.Loader { return a.loader }

// Rules returns the manager, to edit and review rules and grants. Calls are decided by the methods here.
func (a *Authorizer) Rules() *policy.Manager { return a.manager }

// Config returns the configuration in force now.
func (a *Authorizer) Config() *config.Config {
	if a.watch != nil {
		return a.watch.configInForce()
	}
	return a.loadConfig()
}

func (a *Authorizer) loadConfig() *config.Config {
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
	policy.Caller

	// Prompter reaches a person, unless it is nil.
	Prompter prompt.Prompter
	// Yes consents beforehand, as --yes does.
	Yes bool
	// Confirmed says that pi-permission-system puts this very call to the person.
	Confirmed bool
	// NoSession keeps arguments out of the log, as pi --no-session asks.
	NoSession bool
}

// Restricted returns the caller with further restrictions.
func (c Caller) Restricted(restrictions ...*policy.Restriction) Caller {
	c.Restrictions = slices.Concat(c.Restrictions, restrictions)
	return c
}

// A View is the configuration and the policy for one caller at one moment. It
// reads neither again, so it suits many tools in a row.
type View struct {
	*policy.Policy
	Config *config.Config

	authorizer *Authorizer
	caller     Caller
}

// View returns what is in force for caller now.
func (a *Authorizer) View(caller Caller) View { return a.view(a.underShellRules(caller)) }

func (a *Authorizer) view(caller Caller) View {
	cfg := a.Config()
	return View{a.manager.Policy(cfg.Policy, caller.Caller), cfg, a, caller}
}

// CanAsk reports whether a person is there to answer a question.
func (v View) CanAsk() bool { return v.caller.Prompter != nil }

// Consenting returns the view of a caller who has said yes to the call already.
func (v View) Consenting() View {
	v.caller.Yes = true
	return v
}

// Authorize decides a call, and asks the person if need be. If the call may not
// go ahead, the error is a [*policy.Refusal] or that of ctx, and the refusal has
// been logged. Otherwise start the permit before the call is sent, and finish it.
func (v View) Authorize(ctx context.Context, call policy.Call) (*Permit, error) {
	a := v.authorizer
	caller := v.caller
	if a.ReviewChanges(ctx, caller.Prompter) {
		v = a.view(caller)
	}
	// An answer to a dialog that left part of the call out does not cover that part.
	confirmed := caller.Confirmed && (caller.Prompter == nil || permsys.DialogCovers(a.workspace.Dirs, call.Arguments))
	decision, err := a.manager.Authorize(ctx, policy.Request{
		Call:     call,
		Policy:   v.Policy,
		Reload:   func() *policy.Policy { return a.view(caller).Policy },
		Prompter: caller.Prompter,
		Yes:      caller.Yes || confirmed,
	})
	permit := &Permit{Decision: decision, authorizer: a, config: v.Config, caller: caller, call: call, began: time.Now()}
	if err == nil {
		return permit, nil
	}
	if !errors.Is(context.Cause(ctx), ErrPostponed) {
		permit.refuse(err)
	}
	return nil, err
}

// Undecided returns what logs a call whose server failed before the call could be decided.
func (v View) Undecided(call policy.Call) *Permit {
	decision := policy.Decision{By: policy.ByError, Server: call.Tool.Server, Tool: call.Tool.Name}
	return &Permit{Decision: decision, authorizer: v.authorizer, config: v.Config, caller: v.caller, call: call, began: time.Now()}
}

// ErrUnavailable is in the error for a tool that does not exist, or whose server cannot be started for the caller.
var ErrUnavailable = errors.New("the tool is not available")

type unavailableError struct{ error }

func (u unavailableError) Unwrap() []error { return []error{u.error, ErrUnavailable} }

// Unavailable returns an error with that text, which holds [ErrUnavailable].
func Unavailable(format string, args ...any) error {
	return unavailableError{fmt.Errorf(format, args...)}
}
