package stats

import (
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// A Call is one finished call of a tool.
type Call struct {
	Server, Tool string
	// Proxy says that the call came through another tool, not by the tool's own name.
	Proxy bool
	// ErrorCode is empty for a success, else a word such as "tool_error".
	ErrorCode string
}

func (c Call) counted(now string) Tool {
	one := Tool{Counters: Counters{Calls: 1, LastCalledAt: now}}
	if c.Proxy {
		one.ProxyCalls = 1
	} else {
		one.DirectCalls = 1
	}
	if c.ErrorCode == "" {
		one.Success, one.LastSuccessAt = 1, now
	} else {
		one.Errors, one.LastErrorAt, one.ErrorCodes = 1, now, map[string]int64{c.ErrorCode: 1}
	}
	return one
}

// A Recorder gathers calls, and adds them to the file a moment after the first.
// It is safe for concurrent use. A nil Recorder records nothing.
type Recorder struct {
	settings config.Stats
	project  string
	report   func(error)
	reported sync.Once

	// flushing lets Close wait for a flush that is under way. Record never does.
	flushing sync.Mutex

	mu      sync.Mutex
	pending Totals
	timer   *time.Timer // nil unless a flush is due
}

// NewRecorder returns a recorder, or nil if settings are. The first flush that
// fails in the background is reported; its counts are kept for the next.
func NewRecorder(settings *config.Stats, project string, report func(error)) *Recorder {
	if settings == nil {
		return nil
	}
	return &Recorder{settings: *settings, project: project, report: report}
}

// Record counts a call. It never waits for the disk.
func (r *Recorder) Record(call Call) {
	if r == nil {
		return
	}
	one := call.counted(now())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending.add(call.Server, call.Tool, one)
	// Later calls do not put the flush off, or steady use would never be saved.
	if r.timer == nil {
		r.timer = time.AfterFunc(r.settings.FlushDelay, func() {
			if err := r.flush(); err != nil && r.report != nil {
				r.reported.Do(func() { r.report(err) })
			}
		})
	}
}

// Close saves the calls that are not yet in the file.
func (r *Recorder) Close() error {
	if r == nil {
		return nil
	}
	return r.flush()
}

func (r *Recorder) flush() error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	batch := r.take()
	if len(batch.Servers) == 0 {
		return nil
	}
	err := jsonfile.Update(r.settings.File, func(d *jsonfile.Document) error {
		totals, err := decode(d)
		if err != nil {
			return err
		}
		totals.Version, totals.UpdatedAt, totals.ProjectRoot = version, now(), r.project
		totals.addAll(batch)
		return d.Encode(totals)
	})
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pending.addAll(batch)
	}
	return err
}

func (r *Recorder) take() Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
	batch := r.pending
	r.pending, r.timer = Totals{}, nil
	return batch
}

func now() string { return time.Now().UTC().Format(timeLayout) }
