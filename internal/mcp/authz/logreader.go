package authz

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A LogFilter selects entries. The zero value selects all.
type LogFilter struct {
	Since  time.Time
	Server string
	// Tool is a tool's own name, or a pattern for it with its server in any spelling.
	Tool string
	// Project is the absolute path of a folder. The projects below it count too.
	Project     string
	RefusedOnly bool
	// Limit, unless it is zero, keeps only about the latest so many, and reads no more files than that takes.
	Limit int
}

// A LogReader reads the log, and then what is added to it.
type LogReader struct {
	folder string
	filter LogFilter
	// positions says how much of each file has been read.
	positions map[string]position
	// running has the entries that were returned without an ending, by ID.
	running map[string]Entry
	// inProject remembers the filter's answer for each project.
	inProject map[string]bool
}

type position struct {
	offset int64
	line   int
}

// NewLogReader returns a reader of the entries of the last 30 days that filter selects.
func NewLogReader(dirs pi.Dirs, filter LogFilter) *LogReader {
	if oldest := time.Now().Add(-logLife); filter.Since.Before(oldest) {
		filter.Since = oldest
	}
	return &LogReader{
		folder:    dirs.Own(logFolder).Path,
		filter:    filter,
		positions: map[string]position{},
		running:   map[string]Entry{},
		inProject: map[string]bool{},
	}
}

// ReadLog reads the log once.
func ReadLog(dirs pi.Dirs, filter LogFilter) ([]Entry, []problem.Problem) {
	return NewLogReader(dirs, filter).Read()
}

// Read returns the entries that are new since the last read, the oldest first. A call that
// was still running then is returned again once it has ended. A line that cannot be
// read, as after a full disk, is left out and reported.
func (r *LogReader) Read() (entries []Entry, problems []problem.Problem) {
	limit := r.filter.Limit
	r.filter.Limit = 0 // It is for the past.
	entries = []Entry{}
	endings := map[string]Entry{}
	for _, info := range slices.Backward(logFiles(r.folder)) {
		path := filepath.Join(r.folder, info.Name())
		if info.ModTime().Before(r.filter.Since) || limit > 0 && len(entries) >= limit {
			r.positions[path] = position{offset: info.Size()}
		}
		if info.Size() <= r.positions[path].offset {
			continue
		}
		more, err := r.readFile(path, endings)
		entries = append(more, entries...)
		if err != nil {
			problems = append(problems, problem.From(err))
		}
	}
	for id, entry := range r.running {
		if _, ended := endings[id]; ended {
			entries = append(entries, entry)
			delete(r.running, id)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	if limit > 0 {
		entries = entries[max(0, len(entries)-limit):]
	}
	for i, entry := range entries {
		if end, ended := endings[entry.ID]; ended {
			entries[i].Outcome = end.Outcome
			entries[i].MS = end.MS
		} else if entry.Outcome == Sent {
			r.running[entry.ID] = entry
		}
	}
	return entries, problems
}

// Follow passes on the result of each [LogReader.Read], until ctx ends or show fails.
func (r *LogReader) Follow(ctx context.Context, show func([]Entry, []problem.Problem) error) error {
	const interval = 250 * time.Millisecond
	for {
		if err := show(r.Read()); err != nil {
			return err
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return nil
		}
	}
}

// readFile returns a file's new entries, and adds its new endings to the map.
func (r *LogReader) readFile(path string, endings map[string]Entry) (entries []Entry, err error) {
	at := r.positions[path]
	content, err := readFrom(path, at.offset)
	for line := range bytes.Lines(content) {
		var e Entry
		isDamaged := json.Unmarshal(line, &e) != nil
		if isDamaged && !bytes.HasSuffix(line, []byte("\n")) && r.positions[path].offset > 0 {
			break // It may be half written, so a reader that follows the log takes it next time.
		}
		at.offset += int64(len(line))
		at.line++
		switch {
		case isDamaged || e.Version < 1 || e.Version > logVersion:
			err = problem.Problem{File: path, Line: at.line, Message: "an entry is damaged or of a newer version, and is left out", Next: "upgrade, or remove the line"}
		case e.Time.IsZero():
			endings[e.ID] = e
		case r.selects(e):
			entries = append(entries, e)
		}
	}
	r.positions[path] = at
	return entries, err
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, maxLogSize))
}

func (r *LogReader) selects(e Entry) bool {
	f := r.filter
	switch {
	case e.Time.Before(f.Since), f.RefusedOnly && e.Allowed, f.Server != "" && e.Server != f.Server:
		return false
	case f.Tool != "" && !names.Match(f.Tool, e.Tool) && !policy.Names(f.Tool, names.Tool{Server: e.Server, Name: e.Tool}):
		return false
	case f.Project == "":
		return true
	}
	inside, known := r.inProject[e.Project]
	if !known {
		_, inside = paths.Below(f.Project, e.Project)
		r.inProject[e.Project] = inside
	}
	return inside
}
