package authz

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The call log is a folder of files with one JSON entry a line. A session appends
// each entry with one write, which the system does not mix with another's, so
// parallel sessions need no lock. Old entries go by whole files.

const (
	logVersion = 1
	logFolder  = "call-log"
	logEnding  = ".jsonl"

	logLife     = 30 * 24 * time.Hour
	maxLogSize  = 64 << 20
	maxFileSize = 2 << 20

	// An entry keeps so many characters of a text, and about so many bytes of all arguments.
	longestText     = 300
	longestArgument = 4 << 10
)

// An Outcome says how a call ended.
type Outcome string

// The outcomes. Those of a failure are also the error codes of the statistics.
const (
	Succeeded Outcome = "ok"
	Refused   Outcome = "refused"
	// Forwarded is for a call that another extension sent, so that we did not see its end.
	Forwarded Outcome = "forwarded"

	ToolError         Outcome = "tool_error"
	CallFailed        Outcome = "call_failed"
	ServerUnavailable Outcome = "server_unavailable"
	SignInNeeded      Outcome = "auth_required"
	TimedOut          Outcome = "timeout"
	Cancelled         Outcome = "cancelled"
	NoSuchTool        Outcome = "no_such_tool"
)

// An Entry is one call in the log.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	Agent   string    `json:"agent"`
	Server  string    `json:"server"`
	Tool    string    `json:"tool"`
	// Arguments are without secrets, and clipped. They are null under pi --no-session.
	Arguments json.RawMessage `json:"arguments"`
	Allowed   bool            `json:"allowed"`
	// By is what decided: a rule's pattern, as in rule "db", or another [policy.Decider].
	By      string  `json:"by"`
	Outcome Outcome `json:"outcome"`
	MS      int64   `json:"ms"`
}

// A Permit is a call that may go ahead.
type Permit struct {
	Decision policy.Decision
	// Redact, if it is set, removes the secrets that only the connection knows.
	Redact func(string) string

	authorizer *Authorizer
	config     *config.Config
	caller     Caller
	call       policy.Call
	began      time.Time
}

// Finish logs the call. Looking for tools is no call, and is logged only if it was refused.
func (p *Permit) Finish(outcome Outcome) {
	d := p.Decision
	if !p.config.Settings.CallLog || d.Tool == "" && outcome != Refused {
		return
	}
	entry := Entry{
		Version: logVersion, Time: p.began.UTC().Truncate(time.Millisecond), Project: p.authorizer.workspace.Project, Agent: p.caller.Agent,
		Server: printable.Truncate(d.Server, longestText), Tool: printable.Truncate(d.Tool, longestText),
		Allowed: outcome != Refused && d.Action == policy.Allow, By: string(d.By), Outcome: outcome, MS: time.Since(p.began).Milliseconds(),
	}
	if d.By == policy.ByRule && d.Rule != nil {
		entry.By += " " + strconv.Quote(d.Rule.Pattern)
	}
	if p.call.Arguments != nil && !p.caller.NoSession {
		room := longestArgument
		entry.Arguments = []byte(p.clip("", gjson.Parse(rawjson.String(p.call.Arguments)), &room))
	}
	p.authorizer.log.append(entry)
}

// clip returns a value as the log keeps it, and takes its size out of room.
func (p *Permit) clip(key string, value gjson.Result, room *int) string {
	*room -= len(key) + len(`"":,`)
	switch {
	case config.NamesSecret(key) && !value.IsBool() && value.Type != gjson.Null:
		return `"[secret]"`
	case *room < 0:
		return `"…"`
	case value.IsObject():
		var object rawjson.Object
		for key, member := range rawjson.Members(value) {
			if *room < 0 {
				return object.With("…", `"…"`).String()
			}
			object = append(object, rawjson.Member{Key: p.clipText(key), Value: p.clip(key, member, room)})
		}
		return object.String()
	case value.IsArray():
		var items []string
		for _, item := range value.ForEach {
			if *room < 0 {
				return rawjson.Array(append(items, `"…"`))
			}
			items = append(items, p.clip("", item, room))
		}
		return rawjson.Array(items)
	case value.Type != gjson.String && len(value.Raw) <= longestText:
		*room -= len(value.Raw)
		return value.Raw
	}
	text := rawjson.Quote(p.clipText(value.String()))
	*room -= len(text)
	return text
}

// clipText redacts before it truncates, so that no start of a secret is left.
func (p *Permit) clipText(text string) string {
	text = printable.Truncate(text, longestText+longestArgument)
	if p.Redact != nil {
		text = p.Redact(text)
	}
	if server := p.config.Find(p.Decision.Server); server != nil {
		text = server.Redact(text)
	}
	return printable.Truncate(config.RedactText(text), longestText)
}

// A logWriter appends to the log. It is safe for concurrent use.
type logWriter struct {
	folder string
	report func(error)

	mu       sync.Mutex
	file     *os.File
	day      string
	reported bool
}

func newLogWriter(dirs pi.Dirs, report func(error)) *logWriter {
	return &logWriter{folder: dirs.Own(logFolder).Path, report: report}
}

// append reports only the first failure, and stops no call.
func (w *logWriter) append(entry Entry) {
	line, err := rawjson.Marshal(entry)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		err = w.write(line + "\n")
	}
	if err != nil && !w.reported {
		w.reported = true
		w.report(problem.Problem{File: w.folder, Message: "calls are not being logged: " + err.Error(), Next: "check the folder and the free space", Err: err})
	}
}

func (w *logWriter) write(line string) error {
	if day := time.Now().UTC().Format(time.DateOnly); w.file == nil || day != w.day {
		if err := w.open(day); err != nil {
			return err
		}
	}
	_, err := w.file.WriteString(line)
	// After an append the offset is the file's size, with other sessions' entries.
	if size, _ := w.file.Seek(0, io.SeekCurrent); err != nil || size >= maxFileSize {
		w.closeFile()
	}
	return err
}

// open opens the day's latest file that has room, and removes those that have had their time.
func (w *logWriter) open(day string) error {
	w.closeFile()
	if err := os.MkdirAll(w.folder, 0o700); err != nil {
		return err
	}
	number, size := 0, int64(maxFileSize)
	for _, info := range slices.Backward(logFiles(w.folder)) {
		if rest, today := strings.CutPrefix(strings.TrimSuffix(info.Name(), logEnding), day+"."); today && number == 0 {
			number, _ = strconv.Atoi(rest)
			if info.Size() >= maxFileSize {
				number++
			}
		}
		size += info.Size()
		if size > maxLogSize || time.Since(info.ModTime()) > logLife {
			_ = os.Remove(filepath.Join(w.folder, info.Name())) // The next session tries again.
		}
	}
	file, err := os.OpenFile(filepath.Join(w.folder, fmt.Sprintf("%s.%05d%s", day, max(number, 1), logEnding)), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		w.file, w.day = file, day
	}
	return err
}

func (w *logWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFile()
}

func (w *logWriter) closeFile() {
	if w.file != nil {
		_ = w.file.Close() // Nothing is buffered.
		w.file = nil
	}
}

// logFiles returns the log's files, the oldest first.
func logFiles(folder string) []fs.FileInfo {
	entries, _ := os.ReadDir(folder) // Without the folder there are none.
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), logEnding) {
			files = append(files, info)
		}
	}
	return files
}

// A LogFilter selects entries. The zero value selects all.
type LogFilter struct {
	Since       time.Time
	Server      string
	RefusedOnly bool
	// Limit, unless it is zero, keeps only about the latest so many, and reads no more files than that takes.
	Limit int
}

// ReadLog returns the entries of the last 30 days that filter selects, the oldest
// first. A line that cannot be read, as after a full disk, is left out and reported.
func ReadLog(dirs pi.Dirs, filter LogFilter) (entries []Entry, problems []problem.Problem) {
	folder := dirs.Own(logFolder).Path
	if oldest := time.Now().Add(-logLife); filter.Since.Before(oldest) {
		filter.Since = oldest
	}
	entries = []Entry{}
	for _, info := range slices.Backward(logFiles(folder)) {
		if info.ModTime().Before(filter.Since) || filter.Limit > 0 && len(entries) >= filter.Limit {
			continue
		}
		more, err := readLogFile(filepath.Join(folder, info.Name()), filter)
		entries = append(entries, more...)
		if err != nil {
			problems = append(problems, problem.From(err))
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	if filter.Limit > 0 {
		entries = entries[max(0, len(entries)-filter.Limit):]
	}
	return entries, problems
}

func readLogFile(path string, filter LogFilter) (entries []Entry, err error) {
	content, err := os.ReadFile(path)
	number := 0
	for line := range bytes.Lines(content) {
		number++
		var e Entry
		switch {
		case json.Unmarshal(line, &e) != nil || e.Version != logVersion:
			err = problem.Problem{File: path, Line: number, Message: "an entry is damaged or of a newer version, and is left out", Next: "upgrade, or remove the line"}
		case e.Time.Before(filter.Since), filter.RefusedOnly && e.Allowed, filter.Server != "" && e.Server != filter.Server:
		default:
			entries = append(entries, e)
		}
	}
	return entries, err
}
