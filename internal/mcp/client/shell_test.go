//go:build unix

package client

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// TestOnWindowsACommandRunsInGitBash lays out Windows's programs as scripts.
func TestOnWindowsACommandRunsInGitBash(t *testing.T) {
	root := t.TempDir()
	ws := &workspace.Workspace{Env: workspace.Env{"ProgramFiles=" + root, "PATH=" + filepath.Join(root, "path")}}
	const line, bash = `printf %s "it's $((1 + 1))"`, `exec /bin/bash "$@"`
	if got := inWindowsShell(t.Context(), line, ws).Name; got != "cmd" {
		t.Errorf("with no Bash, the shell is %s", got)
	}
	install := func(name, script string) string {
		path := filepath.Join(root, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700)
		return path
	}
	install("path/git.exe", "echo '"+root+"/elsewhere/usr/bin/sh.exe'")
	for _, name := range []string{"path/bash.exe", "elsewhere/bin/bash.exe", "Git/bin/bash.exe"} {
		want := install(name, bash)
		command := inWindowsShell(t.Context(), line, ws)
		if got, err := proc.Output(t.Context(), command); command.Name != want || got != "it's 2" {
			t.Errorf("%s printed %q, %v; want it from %s", command.Name, got, err, want)
		}
	}
}
