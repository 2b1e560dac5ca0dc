package testbed

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// A Process is a running program.
type Process struct {
	ID      int
	Command string // its arguments, joined by spaces
}

// Processes returns those that this home's commands started, however
// indirectly, whose command contains part. They are known by their $HOME.
func (h *Home) Processes(part string) []Process {
	h.t.Helper()
	if runtime.GOOS != "linux" {
		h.t.Skip("finding processes needs Linux's /proc")
	}
	folders, err := filepath.Glob("/proc/[0-9]*")
	check(h.t, err)
	var found []Process
	for _, folder := range folders {
		// A process that has ended meanwhile reads as empty.
		environment, _ := os.ReadFile(filepath.Join(folder, "environ"))
		if !bytes.Contains(environment, []byte("HOME="+h.Dir+"\x00")) {
			continue
		}
		arguments, _ := os.ReadFile(filepath.Join(folder, "cmdline"))
		id, _ := strconv.Atoi(filepath.Base(folder))
		if command := strings.TrimSpace(strings.ReplaceAll(string(arguments), "\x00", " ")); strings.Contains(command, part) {
			found = append(found, Process{id, command})
		}
	}
	return found
}

// AwaitNoProcesses fails the test unless all such processes come to an end.
func (h *Home) AwaitNoProcesses(part string) {
	h.t.Helper()
	if !await(func() bool { return len(h.Processes(part)) == 0 }) {
		h.t.Fatalf("still running: %v", h.Processes(part))
	}
}

// Kill ends the process as kill -9 does.
func (p Process) Kill() error {
	process, err := os.FindProcess(p.ID)
	if err != nil {
		return err
	}
	return process.Kill()
}
