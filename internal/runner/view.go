package runner

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
)

// All the text in this file's types is safe for a terminal.

// Watch calls show now, and after the children change, until ctx ends.
func (r *Runner) Watch(ctx context.Context, show func()) {
	// The pause keeps a burst of changes from drawing the screen for each.
	const pause = 50 * time.Millisecond
	for {
		changed := r.changed.Next()
		show()
		select {
		case <-ctx.Done():
			return
		case <-changed:
			time.Sleep(pause)
		}
	}
}

// A Row is a child in a list.
type Row struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Name    string `json:"name"`
	Task    string `json:"task"`
	Meter   string `json:"meter"`
	Detail  string `json:"detail"` // the question, if the child is asking
	Summary string `json:"summary"`
	// Worktree says that the run has ended, and left a worktree to apply or discard.
	Worktree bool `json:"worktree,omitempty"`
	// Started and Ended are in Unix milliseconds, so that the screen can keep the time.
	Started int64 `json:"started,omitempty"`
	Ended   int64 `json:"ended,omitempty"`
}

func (r Result) row() Row {
	row := Row{
		ID: r.ID, State: r.State, Name: printable.Line(r.DisplayName), Task: printable.Line(r.Task),
		Meter:  printable.Line(fmt.Sprintf("%s · %s · $%.3f", path.Base(r.Model), r.TurnCount(), r.Cost)),
		Detail: printable.Line(r.Detail), Summary: printable.Line(r.Summary()),
		Started: max(0, r.Started.UnixMilli()), Ended: max(0, r.Ended.UnixMilli()),
	}
	row.Worktree = !r.State.Active() && r.hasWorktree()
	if r.State == Asking {
		row.Detail = printable.Line(printable.Truncate(strings.Join(strings.Fields(r.Question), " "), longestDetail))
	}
	return row
}

// results returns the results of the chosen children, in the order of their latest
// launch.
func (r *Runner) results(chosen func(*child) bool) (results []Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.children {
		if chosen(c) {
			results = append(results, c.Result)
		}
	}
	slices.SortFunc(results, func(a, b Result) int { return byLaunch(a.Status, b.Status) })
	return results
}

// Widget is the status display above Pi's editor.
type Widget struct {
	Heading string `json:"heading"`
	// Rows are the first of Total children that are active or have an open question.
	Rows   []Row `json:"rows"`
	Total  int   `json:"total"`
	Active bool  `json:"active"`
	// Pending says that a notification waits for the parent.
	Pending bool `json:"pending"`
}

// Widget returns the widget as it is now.
func (r *Runner) Widget() Widget {
	const mostRows = 6
	results := r.results(func(c *child) bool { return c.State.Active() || c.State == Asking })
	widget := Widget{Rows: []Row{}, Total: len(results), Pending: len(r.Pending()) > 0}
	var counts []string
	for _, state := range []State{Running, Asking, Queued} {
		group := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.State != state })
		for _, result := range group[:min(len(group), mostRows-len(widget.Rows))] {
			widget.Rows = append(widget.Rows, result.row())
		}
		if len(group) > 0 {
			counts = append(counts, fmt.Sprint(len(group), " ", state))
			widget.Active = widget.Active || state.Active()
		}
	}
	widget.Heading = "Subagents: " + strings.Join(counts, ", ")
	return widget
}

// An Overview is the list in /subagents.
type Overview struct {
	Rows   []Row  `json:"rows"`
	Totals string `json:"totals"`
}

// Overview returns every child that is kept, after the checkout's other worktrees.
func (r *Runner) Overview() Overview {
	overview := Overview{Rows: []Row{}}
	var tokens int64
	var cost float64
	for _, result := range r.results(func(*child) bool { return true }) {
		overview.Rows = append(overview.Rows, result.row())
		tokens += result.Tokens
		cost += result.Cost
	}
	overview.Totals = fmt.Sprintf("%s · %s · $%.3f", count(int64(len(overview.Rows)), "run"), count(tokens, "token"), cost)
	var others []Row
	for _, worktree := range r.keptWorktrees() {
		if !slices.ContainsFunc(overview.Rows, func(row Row) bool { return row.ID == worktree.ID }) {
			others = append(others, rowOfWorktree(worktree))
		}
	}
	overview.Rows = slices.Insert(overview.Rows, 0, others...)
	return overview
}

// kept is the state of a row for a worktree whose subagent this session does not have.
const kept State = "kept"

func rowOfWorktree(worktree *checkout.Worktree) Row {
	row := Row{
		ID: printable.Line(worktree.ID), State: kept, Name: printable.Line(worktree.Agent), Task: printable.Line(worktree.Task),
		Meter: Age(worktree.Created) + " old", Worktree: true,
	}
	row.Summary = fmt.Sprintf("Subagent %s (%s: %s) has a worktree [%s]", row.ID, row.Name, row.Task, row.Meter)
	return row
}

// pageOfWorktree stands in for the transcript of a subagent that this session does not have.
func (r *Runner) pageOfWorktree(worktree *checkout.Worktree) Page {
	page := Page{Routing: "This session does not have the subagent's conversation.", Entries: []Entry{}, Pending: []string{}}
	work, err := r.Worktrees().Work(worktree.ID)
	if err != nil {
		page.Footer = []string{printable.Line(err.Error())}
		return page
	}
	result := Result{Status: Status{ID: worktree.ID, State: kept}, Files: work.Files, Worktree: &worktree.Location}
	for _, line := range result.Changes() {
		page.Footer = append(page.Footer, printable.Line(line))
	}
	return page
}

// A Page is the next part of a child's transcript, and what follows it for now.
type Page struct {
	Routing string  `json:"routing"`
	Entries []Entry `json:"entries"`
	Offset  int64   `json:"offset"`
	// Output is the end of what the running command has printed.
	Output string `json:"output"`
	// Pending are the messages that the child has yet to read.
	Pending []string `json:"pending"`
	// Footer has the notes, the changes and the question of the run.
	Footer []string `json:"footer"`
}

// Page returns a child's transcript from an offset.
func (r *Runner) Page(id string, offset int64) (Page, error) {
	entries, next, err := r.Transcript(id, offset)
	if err != nil {
		worktree, openErr := r.Worktrees().open(id)
		if openErr == nil {
			return r.pageOfWorktree(worktree), nil
		}
	}
	page := Page{Entries: []Entry{}, Offset: next, Pending: []string{}, Footer: []string{}}
	for _, entry := range entries {
		page.Entries = append(page.Entries, Entry{entry.Kind, printable.Block(entry.Text)})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.children[strings.TrimSpace(id)]
	if err != nil || c == nil {
		return page, err
	}
	page.Routing = printable.Line(c.Choice())
	for _, line := range slices.Concat(c.Notes, c.Changes()) {
		page.Footer = append(page.Footer, printable.Line(line))
	}
	if c.State == Asking {
		page.Footer = append(page.Footer, printable.Block(c.Question))
	}
	if c.run != nil {
		page.Output = printable.Block(c.run.output)
		for _, message := range c.run.steering {
			page.Pending = append(page.Pending, printable.Block(message))
		}
	}
	return page, nil
}

// RunToEnd launches a run and waits for its result, or stops it when ctx ends. It
// gives progress the run's model, waits, calls and errors.
func (r *Runner) RunToEnd(ctx context.Context, request Request, progress func(string)) (Result, error) {
	_, offset, _ := r.Transcript(request.Resume, 0) // A new child has none.
	launched, err := r.Launch(ctx, request)
	if err != nil {
		return Result{}, err
	}
	progress(launched.Choice())
	r.follow(ctx, launched.ID, offset, progress)
	r.Stop(launched.ID)
	result, err := r.Peek(launched.ID)
	if result.State == Completed { // Any other is kept for longer, since the user may resume it.
		return r.Collect(launched.ID)
	}
	return result, err
}

func (r *Runner) follow(ctx context.Context, id string, offset int64, tell func(string)) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	var waiting string
	r.Watch(ctx, func() {
		result, err := r.Peek(id)
		if result.State == Queued && result.Detail != waiting {
			waiting = result.Detail
			tell(waiting)
		}
		entries, next, _ := r.Transcript(id, offset) // Progress can be done without.
		offset = max(offset, next)
		for _, entry := range entries {
			if entry.Kind == Call || entry.Kind == Error {
				tell(string(entry.Kind) + ": " + entry.Text)
			}
		}
		if err != nil || !result.State.Active() {
			done()
		}
	})
}

// Reply sends the user's text to a child. It steers an active child, and resumes any
// other in the background.
func (r *Runner) Reply(ctx context.Context, id, text string) error {
	if r.Steer(id, text, FromUser) == nil {
		return nil
	}
	_, err := r.Launch(ctx, Request{Resume: id, Prompt: text, Background: new(true), ByUser: true})
	return err
}
