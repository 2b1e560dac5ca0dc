package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
)

// abortTimeout is for a stopped session to end its commands, and report what its last request cost.
const abortTimeout = 3 * time.Second

// A Run is one run of a child, from its launch to its end. Its exported methods
// serve the run's session, and are safe for concurrent use.
type Run struct {
	runner *Runner
	child  *child
	plan   plan
	owner  *flock.Flock
	// ctx ends, with the reason, when the run is to stop.
	ctx    context.Context //nolint:containedctx // It lives as long as the run.
	cancel context.CancelCauseFunc
	done   chan struct{}

	// These are set before the session starts.
	spec     Spec
	root     string // of the checkout that the run works in
	snapshot *checkout.Snapshot

	// The runner's lock guards the rest.
	steering  []string // not yet delivered
	warned    bool     // it has been told to finish
	limit     error    // the limit that stopped it while it still had work to do
	question  string
	texts     []string // of each response that had any
	calls     []string // the latest few
	toolUses  int
	output    string // of the command that is running
	last      response
	answered  bool // the provider has accepted a request
	fellBack  bool
	ranOthers bool              // it called a tool that may write without naming a file
	writing   map[string]string // the path of each edit and write under way, by call

	inputTokens, outputTokens int64
	compactions               int
}

// A response is what one of the model's messages said, and how it ended.
type response struct {
	text, stopReason, failure string
	cost                      float64
}

func (r *Runner) newRun(c *child, plan plan, owner *flock.Flock) *Run {
	run := &Run{runner: r, child: c, plan: plan, owner: owner, done: make(chan struct{}), writing: map[string]string{}}
	run.ctx, run.cancel = context.WithCancelCause(context.Background())
	return run
}

// Spec returns what the session is made from.
func (run *Run) Spec() Spec { return run.spec }

// Stopped returns a channel that is closed when the session is to abort.
func (run *Run) Stopped() <-chan struct{} { return run.ctx.Done() }

var errEnded = errors.New("the subagent's run has ended")

// update is [Runner.update], unless the run has ended.
func (run *Run) update(f func(*child) error) error {
	err := errEnded
	run.runner.update(func() {
		if run.child.run == run {
			err = f(run.child)
		}
	})
	return err
}

// change is update for a function that cannot fail. It does nothing once the run has
// ended.
func (run *Run) change(f func(*child)) {
	_ = run.update(func(c *child) error {
		f(c)
		return nil
	})
}

// Note adds a note to the run's result.
func (run *Run) Note(text string) { run.change(func(c *child) { c.note(text) }) }

func (run *Run) result() Result {
	run.runner.mu.Lock()
	defer run.runner.mu.Unlock()
	return run.child.Result
}

// execute takes the run through its session. A nil error means that the session ended by itself.
func (run *Run) execute() error {
	// The budget may have been spent while the run was queued.
	if err := run.update(func(*child) error { return run.runner.checkSessionCost(run.runner.inForce()) }); err != nil {
		return err
	}
	folder, worktree, err := run.prepareFolder()
	if err != nil {
		return err
	}
	spec := run.plan.spec
	if worktree != nil {
		var pathErr error
		spec.ShellEnv, err = worktree.ShellEnv()
		spec.ShellPath, pathErr = worktree.ShellPath()
		if err = errors.Join(err, pathErr); err != nil {
			return err
		}
	}
	run.change(func(c *child) {
		run.spec = spec
		run.spec.ID = c.ID
		run.spec.Conversation = c.conversationPath()
		run.spec.Folder = folder
		run.spec.Instructions = instructions(run.plan.agent, folder, worktree)
		run.spec.InWorktree = worktree != nil
		run.spec.Prompt = strings.Join(append([]string{run.plan.request.Prompt}, run.takeMessages(run.runner.inForce())...), "\n\n")
	})
	if run.ctx.Err() != nil {
		return context.Cause(run.ctx)
	}

	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	go run.supervise(ctx, giveUp)
	err = run.runner.options.RunSession(ctx, run)
	err = cmp.Or(context.Cause(run.ctx), err)
	if err != nil {
		endCommands(run.spec.Conversation)
	}
	return err
}

// supervise stops the run at its time limit, and abandons a session that does not abort
// in time. It polls, because the limit may be a setting that changes.
func (run *Run) supervise(ctx context.Context, giveUp func()) {
	run.change(run.runner.save)
	started := run.result().Started
	for run.ctx.Err() == nil {
		wait := time.Second
		if limit := run.plan.timeLimit(run.runner.inForce()); limit > 0 {
			wait = min(wait, limit-time.Since(started))
			if wait <= 0 {
				run.cancel(limitError(fmt.Sprintf("the time limit of %s was reached", limit)))
			}
		}
		select {
		case <-time.After(wait):
		case <-run.ctx.Done():
		}
	}
	select {
	case <-time.After(abortTimeout):
		giveUp()
	case <-ctx.Done():
	}
}

// Observe handles one event from the session, in Pi's format.
func (run *Run) Observe(raw json.RawMessage) {
	event := gjson.ParseBytes(raw)
	var spender gjson.Result
	run.change(func(c *child) {
		switch event.Get("type").Str {
		case "message_end":
			spender = event.Get("message")
			if spender.Get("role").Str == "assistant" {
				run.observeResponse(spender)
			}
		case "compaction_end":
			spender = event.Get("result")
			run.observeCompaction(event)
		case "entry_appended":
			if event.Get("entry.type").Str == "usage" {
				spender = event.Get("entry")
			}
		case "turn_start":
			c.Detail = "thinking"
		case "tool_execution_start":
			run.observeCall(event.Get("toolCallId").Str, event.Get("toolName").Str, event.Get("args"))
		case "tool_execution_update":
			run.output = event.Get("output").Str
		case "tool_execution_end":
			run.output = ""
			run.endWrite(event.Get("toolCallId").Str, event.Get("isError").Bool())
		case "auto_retry_start":
			c.Detail = "retrying: " + printable.Truncate(event.Get("errorMessage").Str, longestDetail)
		}
	})
	run.charge(spender)
}

func (run *Run) observeCall(id, tool string, arguments gjson.Result) {
	const kept = 10
	run.child.Detail = describeCall(tool, arguments)
	run.calls = append(run.calls[max(0, len(run.calls)+1-kept):], run.child.Detail)
	run.toolUses++
	run.beginWrite(id, tool, arguments)
}

func (run *Run) observeResponse(message gjson.Result) {
	got := response{
		text:       textOf(message),
		stopReason: message.Get("stopReason").Str,
		failure:    message.Get("errorMessage").Str,
		cost:       message.Get("usage.cost.total").Float(),
	}
	if got.text != "" {
		run.texts = append(run.texts, got.text)
	}
	run.answered = run.answered || got.stopReason != "error"
	// After a question, all that can come is the request that was cut off.
	if run.question == "" || got.stopReason == "toolUse" {
		run.last = got
	}
}

func (run *Run) observeCompaction(event gjson.Result) {
	if event.Get("result").IsObject() {
		run.compactions++
		run.runner.emit(run.child, "compacted", map[string]any{
			"reason": event.Get("reason").Str, "tokensBefore": event.Get("result.tokensBefore").Int(), "compactionCount": run.compactions,
		})
	}
}

// A Charge is the cost of one model response, as pi.appendUsage takes it.
type Charge struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Usage    json.RawMessage `json:"usage"`
	Note     string          `json:"note"`
}

// charge adds the usage in a message, compaction or entry to the run's and the parent's
// totals.
func (run *Run) charge(spender gjson.Result) {
	usage := spender.Get("usage")
	tokens := usage.Get("totalTokens").Int()
	cost := usage.Get("cost.total").Float()
	if tokens == 0 && cost == 0 {
		return
	}
	var provider, model string
	run.change(func(c *child) {
		c.Tokens += tokens
		c.Cost += cost
		run.runner.spent += cost
		run.inputTokens += usage.Get("input").Int()
		run.outputTokens += usage.Get("output").Int()
		provider, model, _ = strings.Cut(c.Model, "/")
	})
	run.runner.options.Charge(Charge{
		Provider: cmp.Or(spender.Get("provider").Str, provider), Model: cmp.Or(spender.Get("model").Str, model),
		Usage: json.RawMessage(usage.Raw), Note: run.plan.agent.ID,
	})
}

// refusal matches the errors by which a provider withholds a model. Pi reports
// the status only within the text, and Bedrock's by a name.
var refusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\D{0,80}\b(403|404|429)\b|"(code|status)\\?": ?(403|404|429)\b|AccessDenied|ResourceNotFound|Throttling`)
})

// Fallback is called when a request has failed after Pi's retries. If the provider
// refused the routed model before it ever answered, Fallback returns the parent's model
// to continue with. Otherwise it returns nil.
func (run *Run) Fallback() (next *Choice) {
	run.change(func(c *child) {
		route := run.plan.fallback
		if route == nil || run.answered || run.fellBack || !refusal().MatchString(run.last.failure) {
			return
		}
		why := fmt.Sprintf("the provider refused %s (%s), so the subagent runs on the parent's model",
			c.Model, printable.FirstLine(run.last.failure, longestDetail))
		c.note(why)
		settings := run.runner.inForce()
		for _, note := range noteUnpriced(route.Model, c.Budget.limit(run.plan.agent, settings), settings) {
			c.note(note)
		}
		c.Model = route.Model.String()
		c.Thinking = route.Thinking
		c.Routing = why
		run.fellBack = true
		next = new(choiceOf(*route))
	})
	return next
}

// outcome says how the run ended, given what execute returned.
func (run *Run) outcome(err error) (State, string) {
	_, atLimit := errors.AsType[limitError](err)
	switch {
	case errors.Is(err, errInterrupted), errors.Is(err, ErrClosed):
		return Stopped, err.Error()
	case atLimit:
		return Partial, err.Error()
	case err != nil:
		return Failed, err.Error()
	case run.question != "":
		return Asking, ""
	case run.limit != nil:
		return Partial, run.limit.Error()
	}
	switch run.last.stopReason {
	case "":
		return Failed, "the model never answered"
	case "error":
		return Failed, cmp.Or(run.last.failure, "the model's request failed")
	case "aborted":
		return Failed, "an extension aborted the run"
	case "length":
		return Partial, "the answer reached the model's output limit"
	}
	if run.last.text == "" {
		return Partial, "its last turn had no text"
	}
	return Completed, ""
}

// text returns the result text of a run that ended in state.
func (run *Run) text(state State) string {
	switch {
	case state == Asking:
		return strings.TrimSpace(run.last.text + "\n\n" + run.question)
	case state == Completed:
		return run.last.text
	case state == Partial && run.last.stopReason == "stop" && run.last.text == "":
		return "" // An earlier sentence, such as "Let me check", would be taken for the answer.
	}
	return strings.Join(run.texts, "\n\n")
}
