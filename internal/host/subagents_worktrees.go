package host

import (
	"context"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

type applyParams struct {
	ID      string `json:"agent_id"`
	Markers bool   `json:"markers"`
}

type applyResult struct {
	Text string `json:"text"`
	// Conflict says that nothing was changed.
	Conflict bool `json:"conflict"`
}

func (p *subagentsPart) attachWorktrees(s *session) {
	s.calls["subagents/apply"] = withRunner(p, func(_ context.Context, r *runner.Runner, c applyParams) (applyResult, error) {
		applied, err := r.Worktrees().Apply(c.ID, c.Markers)
		text := strings.Join(applied.Lines("press m."), "\n")
		return applyResult{Text: text, Conflict: len(applied.Conflicts) > 0 && !c.Markers}, err
	})
	s.calls["subagents/applyForModel"] = withRunner(p, func(ctx context.Context, r *runner.Runner, c childParams) (toolResult, error) {
		applied, err := r.ApplyForModel(ctx, c.ID)
		lines := applied.Lines("the user can use /subagents. Or merge by hand from " + applied.Path)
		return toolResult{Text: strings.Join(lines, "\n"), IsError: len(applied.Conflicts) > 0}, err
	})
	s.calls["subagents/originals"] = jsonrpc.Handle(func(_ context.Context, copies []string) ([]string, error) {
		return runner.Worktrees{Dirs: p.host.ws.Dirs}.Originals(copies)
	})
	s.calls["subagents/loss"] = withRunner(p, func(_ context.Context, r *runner.Runner, c childParams) (string, error) {
		loss, err := r.Worktrees().Loss(c.ID)
		return printable.Line(loss), err
	})
	s.calls["subagents/discard"] = withRunner(p, func(_ context.Context, r *runner.Runner, c childParams) (struct{}, error) {
		return struct{}{}, r.Worktrees().Discard(c.ID)
	})
}
