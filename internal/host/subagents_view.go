package host

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

// redrawPause keeps a burst of changes from drawing the screen for each.
const redrawPause = 50 * time.Millisecond

// watchChildren calls show now, and after the children change, until ctx ends.
func watchChildren(ctx context.Context, r *runner.Runner, show func()) {
	for {
		changed := r.Changed()
		show()
		select {
		case <-ctx.Done():
			return
		case <-changed:
			time.Sleep(redrawPause)
		}
	}
}

// A childRow is a child in words that are safe for a terminal.
type childRow struct {
	ID      string       `json:"id"`
	State   runner.State `json:"state"`
	Name    string       `json:"name"`
	Task    string       `json:"task"`
	Meter   string       `json:"meter"`
	Detail  string       `json:"detail"`
	Routing string       `json:"routing"`
	Summary string       `json:"summary"`
}

func rowOf(s runner.Status) childRow {
	return childRow{
		ID: s.ID, State: s.State, Name: printable.Line(s.DisplayName), Task: printable.Line(s.Task),
		Meter:  printable.Line(fmt.Sprintf("%s · %s · $%.3f", path.Base(s.Model), s.TurnCount(), s.Cost)),
		Detail: printable.Line(s.Detail), Routing: printable.Line(s.Choice()), Summary: printable.Line(s.Summary()),
	}
}

// widgetRows is the most children that the widget shows.
const widgetRows = 6

// publishChildren tells the bridge what the widget shows, and whether mail waits.
func publishChildren(user *session, r *runner.Runner) {
	status := struct {
		Rows    []childRow `json:"rows"`
		Running int        `json:"running"`
		Queued  int        `json:"queued"`
		Mail    bool       `json:"mail"`
	}{Rows: []childRow{}, Mail: len(r.Pending()) > 0}
	children := r.List()
	show := func(state runner.State) (n int) {
		for _, child := range children {
			if child.State != state {
				continue
			}
			if n++; len(status.Rows) < widgetRows {
				status.Rows = append(status.Rows, rowOf(child))
			}
		}
		return n
	}
	status.Running = show(runner.Running)
	status.Queued = show(runner.Queued)
	_ = jsonrpc.Notify(user.ctx, user.conn, "subagents/status", status) // It fails only when Pi is gone.
}

func listChildren(_ context.Context, r *runner.Runner, _ any) ([]childRow, error) {
	rows := []childRow{}
	for _, child := range r.List() {
		rows = append(rows, rowOf(child))
	}
	return rows, nil
}

type transcriptPage struct {
	Passages []runner.Passage `json:"passages"`
	Offset   int64            `json:"offset"`
}

func readTranscript(_ context.Context, r *runner.Runner, params childParams) (transcriptPage, error) {
	passages, next, err := r.Transcript(params.ID, params.Offset)
	page := transcriptPage{Passages: []runner.Passage{}, Offset: next}
	for _, passage := range passages {
		page.Passages = append(page.Passages, runner.Passage{Kind: passage.Kind, Text: printable.Block(passage.Text)})
	}
	return page, err
}
