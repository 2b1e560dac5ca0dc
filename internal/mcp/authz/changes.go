package authz

// This file keeps a model from changing its own rules.
//
// When the first of a session's tools starts, the rules as they are become the
// accepted ones. Each subject (the trust, the servers, a policy file, an agent)
// is compared with its accepted version when a tool ends. A change that only
// tightens is accepted. Any other is held until the person accepts it, or it is
// undone. While no tool runs, the subjects that are not held follow their files.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// An Agent is an agent's definition, apart from its MCP rules.
type Agent interface {
	// Loosenings describes how it may allow more than an earlier version, which is nil for a new agent.
	Loosenings(earlier Agent) []string
}

// WatchOptions says what a session depends on beside the trust, mcp.json and the two policy files.
type WatchOptions struct {
	// AgentRules adds the MCP rules in the agents' files.
	AgentRules bool
	// Agents, if set, returns the definitions by id. It needs AgentRules.
	Agents func() map[string]Agent
}

// A change is a difference from the accepted version of one subject.
type change struct {
	loosenings []string
	// accept adopts the version that was compared, whatever the file holds by then.
	accept func()
	// announced says that the person has been asked, or told.
	announced bool
}

type watch struct {
	*Authorizer
	WatchOptions

	// asking is held while the dialog is open.
	asking sync.Mutex

	mu      sync.Mutex
	running int
	held    map[string]*change // by subject

	// The accepted versions. The policy's is in the manager. config is nil while every subject follows its files.
	trusted bool
	config  *config.Config
	agents  map[string]Agent

	// inForce was made of config and the files' version in tightenedBy.
	inForce     *config.Config
	tightenedBy *config.Config
	// listed is what Agents returned while the files and the trust were as in the other two fields.
	listed        map[string]Agent
	listedFiles   *policy.Snapshot
	listedTrusted bool
}

// Watch holds back the changes that are made while a tool runs. A program that
// lasts calls it before its first call.
func (a *Authorizer) Watch(options WatchOptions) {
	a.watch = &watch{Authorizer: a, WatchOptions: options}
}

// ToolStarted notes that one of the session's tools is about to run. Call ended once, when it has finished.
func (a *Authorizer) ToolStarted() (ended func()) { return a.watch.start(true) }

// start skips the comparisons for a tool within another one, unless always is set.
func (w *watch) start(always bool) (ended func()) {
	if w == nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.config == nil:
		w.acceptAll()
	case always || w.running == 0:
		w.compare(w.running == 0)
	}
	w.running++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if always || w.running == 1 {
			w.compare(false)
		}
		w.running--
		w.releaseIfIdle()
	}
}

func (w *watch) acceptAll() {
	w.setTrusted(w.workspace.Trusted())
	w.setConfig(w.loadConfig())
	files := w.manager.Snapshot(w.AgentRules)
	w.manager.SetAccepted(files)
	w.agents = maps.Clone(w.listAgents(files))
}

func (w *watch) releaseIfIdle() {
	if w.running == 0 && len(w.held) == 0 {
		w.setConfig(nil)
		w.manager.SetAccepted(nil)
		w.workspace.WithholdTrust(false)
	}
}

func (w *watch) setTrusted(trusted bool) {
	w.trusted = trusted
	w.workspace.WithholdTrust(!trusted)
}

func (w *watch) setConfig(accepted *config.Config) {
	w.config = accepted
	w.tightenedBy = nil
}

func (w *watch) listAgents(files *policy.Snapshot) map[string]Agent {
	if w.Agents == nil {
		return nil
	}
	trusted := w.workspace.Trusted()
	if w.listedFiles == nil || trusted != w.listedTrusted || len(files.Changed(w.listedFiles)) > 0 {
		w.listed = w.Agents()
		w.listedFiles = files
		w.listedTrusted = trusted
	}
	return w.listed
}

// compare accepts or holds each change. betweenTools says that no tool has run since the last comparison.
func (w *watch) compare(betweenTools bool) {
	heldBefore := w.held
	w.held = nil
	consider := func(subject string, loosenings []string, accept func()) {
		before := heldBefore[subject]
		// The person's edit of a file that is held must not carry the model's in with it.
		if len(loosenings) == 0 || betweenTools && before == nil {
			accept()
			return
		}
		if w.held == nil {
			w.held = map[string]*change{}
		}
		announced := before != nil && before.announced && slices.Equal(before.loosenings, loosenings)
		w.held[subject] = &change{loosenings, accept, announced}
	}

	// The trust comes first, because it decides which other files count.
	if trusted := w.workspace.TrustedUnlessWithheld(); trusted != w.trusted {
		var loosenings []string
		if trusted {
			loosenings = []string{"trusts " + w.workspace.Project + ", so that its servers, policy and agents count"}
		}
		consider("Pi's trust.json", loosenings, func() { w.setTrusted(trusted) })
	}
	if cfg := w.loadConfig(); cfg != w.config {
		consider("MCP servers", cfg.Loosenings(w.config), func() { w.setConfig(cfg) })
	}
	files := w.manager.Snapshot(w.AgentRules)
	accepted := w.manager.Accepted()
	for _, source := range files.Changed(accepted) {
		path := cmp.Or(files.Path(source), accepted.Path(source))
		consider(path, files.Loosenings(source, accepted), func() { w.manager.SetAccepted(w.manager.Accepted().With(source, files)) })
	}
	for id, agent := range w.listAgents(files) {
		if agent != w.agents[id] {
			consider(agentSubject(id), agent.Loosenings(w.agents[id]), func() { w.agents[id] = agent })
		}
	}
}

func agentSubject(id string) string { return "The agent " + id }

// configInForce returns the files' configuration, or the accepted one under their restrictions.
func (w *watch) configInForce() *config.Config {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp()
	cfg := w.loadConfig()
	if w.config == nil || cfg == w.config {
		return cfg
	}
	if cfg != w.tightenedBy {
		w.tightenedBy = cfg
		w.inForce = cfg
		if len(cfg.Loosenings(w.config)) > 0 {
			w.inForce = w.config.TightenedBy(cfg)
		}
	}
	return w.inForce
}

// catchUp lets the other subjects follow their files while one is held and no tool runs.
func (w *watch) catchUp() {
	if w.config != nil && w.running == 0 {
		w.compare(true)
		w.releaseIfIdle()
	}
}

// AcceptedAgent returns the version of an agent that counts, given its present
// one. That is nil for a new agent which the person has not accepted.
func (a *Authorizer) AcceptedAgent(id string, present Agent) Agent {
	w := a.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp()
	if w.config == nil || len(present.Loosenings(w.agents[id])) == 0 {
		return present
	}
	return w.agents[id]
}

// The answers to the question about a change.
const (
	keepRules    = "keep"
	acceptChange = "accept"
)

// ReviewChanges puts the held changes that are new to the person, and reports
// whether any was accepted. If person is nil, it reports them as a problem.
func (a *Authorizer) ReviewChanges(ctx context.Context, person prompt.Prompter) (accepted bool) {
	w := a.watch
	if w == nil || !w.asking.TryLock() {
		return false
	}
	defer w.asking.Unlock()
	for {
		changes := w.unannounced()
		if len(changes) == 0 {
			return accepted
		}
		description := a.workspace.Env.ShortenHome(describe(changes))
		answer, err := askAboutChange(ctx, person, description)
		if ctx.Err() != nil {
			return accepted // The question is put again at the next tool.
		}
		if err != nil && !errors.Is(err, prompt.ErrDismissed) {
			a.report(problem.Problem{
				Message: "the rules changed while a tool was running, and nobody is there to accept that, so this session keeps the earlier rules. " +
					strings.Join(strings.Fields(description), " "),
				Next: "check the change before you start a new session, which will use it",
			})
		}
		w.settle(changes, answer.Value == acceptChange)
		accepted = accepted || answer.Value == acceptChange
	}
}

func (w *watch) unannounced() map[string]*change {
	w.mu.Lock()
	defer w.mu.Unlock()
	changes := maps.Clone(w.held)
	maps.DeleteFunc(changes, func(_ string, c *change) bool { return c.announced })
	return changes
}

func (w *watch) settle(changes map[string]*change, accept bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp()
	for subject, shown := range changes {
		held := w.held[subject]
		switch {
		case held == nil: // It was undone while the dialog was open.
		case accept:
			shown.accept()
		default:
			held.announced = slices.Equal(held.loosenings, shown.loosenings)
		}
	}
	if accept && w.config != nil {
		w.compare(false) // A project that is now trusted may bring servers, which the person has not seen.
		w.releaseIfIdle()
	}
}

func describe(changes map[string]*change) string {
	var lines []string
	for _, subject := range slices.Sorted(maps.Keys(changes)) {
		lines = append(lines, printable.Line(subject)+":")
		for _, loosening := range changes[subject].loosenings {
			lines = append(lines, "  "+printable.Line(loosening))
		}
	}
	return strings.Join(lines, "\n")
}

func askAboutChange(ctx context.Context, person prompt.Prompter, description string) (prompt.Answer, error) {
	if person == nil {
		return prompt.Answer{}, errors.New("nobody is there to ask")
	}
	return person.Ask(ctx, prompt.Question{
		Title:  "The rules changed while a tool was running. Accept the change?",
		Detail: description + "\nEither way the files stay as they are, and a new session will use them.",
		Options: []prompt.Option{
			{Value: keepRules, Label: "Keep the earlier rules in this session"},
			{Value: acceptChange, Label: "Accept the change"},
		},
	})
}
