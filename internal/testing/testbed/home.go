package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A Home is a user who exists for one test. Its programs see nothing of the
// real user's files or environment.
type Home struct {
	Dir     string   // $HOME
	Agent   string   // Dir/.pi/agent
	Project string   // Dir/project, the working directory
	Env     []string // of every command; append to it

	t testing.TB
}

// NewHome returns an empty home with an empty project.
func NewHome(t testing.TB) *Home {
	t.Helper()
	// Not t.TempDir, which tries to remove the folder only once.
	dir, err := os.MkdirTemp("", "home")
	check(t, err)
	t.Cleanup(func() {
		// A host whose Pi has just been killed may still be saving its files.
		Eventually(t, dir+" can be removed", func() bool { return os.RemoveAll(dir) == nil })
	})
	dir, err = filepath.EvalSymlinks(dir)
	check(t, err)
	h := &Home{Dir: dir, Agent: filepath.Join(dir, ".pi", "agent"), Project: filepath.Join(dir, "project"), t: t}
	for _, folder := range []string{h.Agent, h.Project, h.Path("tmp")} {
		check(t, os.MkdirAll(folder, 0o700))
	}
	h.Env = append(HomeEnv(dir),
		"PI_CODING_AGENT_DIR="+h.Agent, "PATH="+os.Getenv("PATH"),
		"TMPDIR="+h.Path("tmp"), "TMP="+h.Path("tmp"), "TEMP="+h.Path("tmp"),
		"PI_OFFLINE=1", "TERM=xterm-256color", "LANG=C.UTF-8",
	)
	return h
}

// Path returns the full form of a path in the home, such as ".pi/agent/mcp.json"
// or "project/.pi/mcp.json". An absolute path stays as it is.
func (h *Home) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Dir, name)
}

// Write makes a file, and its folders, and returns its full path. A string is
// written as it is, and anything else as JSON.
func (h *Home) Write(name string, content any) string {
	h.t.Helper()
	text, ok := content.(string)
	if !ok {
		encoded, err := json.MarshalIndent(content, "", "  ")
		check(h.t, err)
		text = string(encoded) + "\n"
	}
	check(h.t, os.MkdirAll(filepath.Dir(h.Path(name)), 0o700))
	check(h.t, os.WriteFile(h.Path(name), []byte(text), 0o600))
	return h.Path(name)
}

// Read returns a file's text, or "" if there is no such file.
func (h *Home) Read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(h.Path(name))
	if !errors.Is(err, os.ErrNotExist) {
		check(h.t, err)
	}
	return string(data)
}

// Command returns any program as this user would run it. The test's end kills it.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithCancel(context.Background())
	h.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.Project, h.Env, 5*time.Second
	return cmd
}

// Product returns an extension-settings command.
func (h *Home) Product(args ...string) *exec.Cmd {
	h.t.Helper()
	return h.Command(Binary(h.t), args...)
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Try runs a command to its end, whatever its exit status.
func (h *Home) Try(cmd *exec.Cmd) Result {
	h.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check(h.t, cmd.Start())
	overdue := time.AfterFunc(timeout, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // The status is in the result.
	if !overdue.Stop() {
		h.t.Fatalf("%s did not end\n%s%s", cmd, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Must runs a command that has to succeed, and returns its stdout.
func (h *Home) Must(cmd *exec.Cmd) string {
	h.t.Helper()
	result := h.Try(cmd)
	if result.Status != 0 {
		h.t.Fatalf("%s: exit status %d\n%s%s", strings.Join(cmd.Args, " "), result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Run is short for Must(Product(args...)).
func (h *Home) Run(args ...string) string {
	h.t.Helper()
	return h.Must(h.Product(args...))
}
