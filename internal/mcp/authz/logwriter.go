package authz

import (
	"cmp"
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

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A logWriter appends to the log. It is safe for concurrent use.
type logWriter struct {
	dirs   pi.Dirs
	report func(error)

	mu       sync.Mutex
	file     *os.File
	day      string
	reported bool
	// redact removes the secrets of redacted's servers.
	redacted *config.Config
	redact   func(string) string
}

func (w *logWriter) redactorFor(cfg *config.Config) func(string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.redacted != cfg {
		w.redacted = cfg
		w.redact = cfg.Redactor()
	}
	return w.redact
}

// append reports only the first failure, and stops no call.
func (w *logWriter) append(record any) {
	line, err := rawjson.Marshal(record)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		err = w.write(line + "\n")
	}
	if err != nil && !w.reported {
		w.reported = true
		w.report(problem.Problem{File: w.dirs.Own(logFolder).Path, Message: "calls are not being logged: " + err.Error(), Next: "check the folder and the free space", Err: err})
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

// open opens the day's latest file that has room, and removes expired files.
func (w *logWriter) open(day string) error {
	w.closeFile()
	folder := w.dirs.Own(logFolder).Path
	if err := cmp.Or(w.dirs.MakeOwnFolder(), os.MkdirAll(folder, 0o700)); err != nil {
		return err
	}
	number := 0
	size := int64(maxFileSize)
	for _, info := range slices.Backward(logFiles(folder)) {
		if rest, today := strings.CutPrefix(strings.TrimSuffix(info.Name(), logEnding), day+"."); today && number == 0 {
			number, _ = strconv.Atoi(rest)
			if info.Size() >= maxFileSize {
				number++
			}
		}
		size += info.Size()
		if size > maxLogSize || time.Since(info.ModTime()) > logLife {
			_ = os.Remove(filepath.Join(folder, info.Name())) // The next session tries again.
		}
	}
	file, err := os.OpenFile(filepath.Join(folder, fmt.Sprintf("%s.%05d%s", day, max(number, 1), logEnding)), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		w.file = file
		w.day = day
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
