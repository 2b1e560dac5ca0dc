package runner

import "maps"

// An Event goes on the parent's pi.events. The names and the data are those of
// pi-tiered-subagents, for the extensions that listen to it.
type Event struct {
	Name string         `json:"name"`
	Data map[string]any `json:"data"`
}

func (r *Runner) emit(c *child, name string, more map[string]any) {
	data := map[string]any{"id": c.ID, "type": c.Agent, "description": c.Task}
	maps.Copy(data, more)
	r.options.Emit(Event{"subagents:" + name, data})
}

func (r *Runner) emitStart(c *child) {
	if c.Runs > 1 {
		r.emit(c, "resuming", nil)
	} else {
		r.emit(c, "started", nil)
	}
}

func (r *Runner) emitEnd(c *child, run *Run) {
	data := map[string]any{
		"state": c.State, "result": c.Text, "toolUses": run.toolUses, "durationMs": c.elapsed().Milliseconds(), "cost": c.Cost,
		"tokens": map[string]int64{"input": run.inputTokens, "output": run.outputTokens, "total": c.Tokens},
	}
	name := "failed"
	switch c.State {
	case Completed, Asking:
		name = "completed"
		data["status"] = "completed"
	case Partial:
		data["status"] = "aborted"
		data["error"] = c.Detail
	case Stopped:
		data["status"] = "stopped"
		data["error"] = c.Detail
	default:
		data["status"] = "error"
		data["error"] = c.Detail
	}
	if c.Runs > 1 {
		name = "resumed"
	}
	r.emit(c, name, data)
}
