package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/proc"
)

const (
	startTimeout = 2 * time.Minute
	// abortPatience is for the child to report what its last request cost.
	abortPatience = time.Second
)

// errEnded is for a process whose output ended before its run did.
var errEnded = errors.New("its process ended")

// An exchange is the RPC traffic of one run.
type exchange struct {
	*Runner
	child   *child
	run     *run
	process process
	events  chan gjson.Result
	// dialogs ends when the run's open dialogs are to be dismissed.
	dialogs context.Context //nolint:containedctx // it lives as long as the exchange
	helpers sync.WaitGroup
}

// converse takes the run from the start of its process to the end of it. A nil
// error means that the child settled by itself.
func (r *Runner) converse(ctx context.Context, c *child, run *run) error {
	env, leave, err := r.options.Admit(c.id(), run.plan.status.Agent)
	if err != nil {
		return err
	}
	defer leave()
	command := run.plan.command
	process, err := r.options.start(proc.Command{
		Name: command[0], Args: slices.Concat(command[1:], []string{"--session", c.conversationPath()}),
		Env: env, Dir: r.options.Dirs.Project,
	})
	if err != nil {
		return err
	}
	r.update(func() { r.save(c) })
	dialogs, dismiss := context.WithCancel(ctx)
	x := &exchange{Runner: r, child: c, run: run, process: process, events: make(chan gjson.Result), dialogs: dialogs}
	go x.read()
	err = x.talk(ctx)
	dismiss()
	x.helpers.Go(process.stop)
	for event := range x.events {
		x.observe(event)
	}
	x.helpers.Wait()
	if errors.Is(err, errEnded) {
		process.endOrphans()
		return fmt.Errorf("%w in mid-run: %s", err, process.exitSummary())
	}
	return err
}

func (x *exchange) read() {
	defer close(x.events)
	lines := jsonrpc.NewLineReader(x.process)
	for {
		line, err := lines.Next()
		if errors.Is(err, jsonrpc.ErrTooLarge) {
			continue
		}
		if err != nil {
			return
		}
		x.events <- gjson.ParseBytes(line)
	}
}

// send does not wait, since a child that is stuck reads nothing. Nor does it
// fail: a child that is gone shows as the end of its output.
func (x *exchange) send(command map[string]any) {
	line, _ := jsonrpc.Marshal(command) // of strings and booleans
	x.helpers.Go(func() { _, _ = x.process.Write(append(line, '\n')) })
}

func (x *exchange) talk(ctx context.Context) error {
	if err := x.checkStart(ctx); err != nil {
		return err
	}
	x.send(map[string]any{"type": "prompt", "message": x.openingPrompt()})
	_, err := x.until(ctx, endsRun)
	if ctx.Err() != nil && err != nil {
		x.send(map[string]any{"type": "abort"})
		timeout, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
		defer cancel()
		_, _ = x.until(timeout, endsRun) // it is stopped either way
	}
	return err
}

// checkStart guards against --model, which settles for the nearest match, and
// against a child whose bridge failed, which would run with no rules and no limit.
func (x *exchange) checkStart(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("its Pi did not start within %s", startTimeout))
	defer cancel()
	x.send(map[string]any{"type": "get_state"})
	state, err := x.until(ctx, func(event gjson.Result) (bool, error) { return event.Get("command").Str == "get_state", nil })
	if err != nil {
		return err
	}
	model := state.Get("data.model")
	if got, want := model.Get("provider").Str+"/"+model.Get("id").Str, x.run.plan.status.Model; got != want {
		return fmt.Errorf("the model %s cannot run in a child: Pi offered %s in its place", want, got)
	}
	if !x.run.briefed.Load() {
		return errors.New("the bridge did not load in the child: run /reload, or `extension-settings doctor`")
	}
	return nil
}

// openingPrompt is the task, with whatever the child is to be told before its first turn.
func (x *exchange) openingPrompt() (prompt string) {
	x.update(func() {
		x.child.Detail = "thinking"
		prompt = strings.Join(append([]string{x.run.plan.prompt}, x.child.takeMessages(x.settings.InForce())...), "\n\n")
	})
	if strings.HasPrefix(prompt, "/") {
		return " " + prompt // or Pi would run it as a command
	}
	return prompt
}

func endsRun(event gjson.Result) (bool, error) {
	switch kind := event.Get("type").Str; {
	case kind != "response" || event.Get("command").Str != "prompt":
		return kind == "agent_settled", nil
	case !event.Get("success").Bool():
		return true, errors.New(event.Get("error").Str)
	case event.Get("data.disposition").Str == "handled":
		return true, errors.New("an extension took the prompt, and no run started")
	}
	return false, nil
}

// until observes events up to the one that is wanted.
func (x *exchange) until(ctx context.Context, wanted func(gjson.Result) (bool, error)) (gjson.Result, error) {
	for {
		select {
		case <-ctx.Done():
			return gjson.Result{}, context.Cause(ctx)
		case event, open := <-x.events:
			if !open {
				return event, errEnded
			}
			x.observe(event)
			if found, err := wanted(event); found {
				return event, err
			}
		}
	}
}
