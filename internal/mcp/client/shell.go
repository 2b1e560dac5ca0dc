package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// secretTimeout leaves a person time to unlock a password manager.
const secretTimeout = time.Minute

// RunShell returns what a shell command prints. Its error completes "the
// command …", and quotes neither the command nor its output.
func RunShell(ctx context.Context, command string, ws *workspace.Workspace) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	output, err := proc.Output(ctx, inShell(ctx, command, ws))
	_, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", errors.New("did not finish within a minute")
	case errors.Is(err, proc.ErrTooMuchOutput):
		return "", err
	case failed:
		return "", fmt.Errorf("failed with %w", err)
	case err != nil:
		return "", fmt.Errorf("did not start: %w", err)
	}
	if secret := strings.TrimSpace(output); secret != "" {
		return secret, nil
	}
	return "", errors.New("printed nothing")
}

// inShell returns the command that runs a line, with no input, in the shell that Pi would use.
func inShell(ctx context.Context, line string, ws *workspace.Workspace) proc.Command {
	if runtime.GOOS == "windows" {
		return inWindowsShell(ctx, line, ws)
	}
	return proc.Command{Name: "/bin/sh", Args: []string{"-c", "exec </dev/null\n" + line}, Env: ws.Env, Dir: ws.Project}
}

// inWindowsShell passes the line in a variable, since neither Git Bash nor cmd
// undoes the quoting of an argument exactly.
func inWindowsShell(ctx context.Context, line string, ws *workspace.Workspace) proc.Command {
	// WSLENV takes the variable along if the Bash is WSL's.
	env := append(slices.Clip(ws.Env), "MCP_SECRET_COMMAND="+line, "WSLENV=MCP_SECRET_COMMAND:"+ws.Env.Get("WSLENV"))
	if bash := findGitBash(ctx, ws.Env); bash != "" {
		return proc.Command{Name: bash, Args: []string{"-c", `exec </dev/null; eval -- "$MCP_SECRET_COMMAND"`}, Env: env, Dir: ws.Project}
	}
	return proc.Command{Name: "cmd", Args: []string{"/d", "/c", "%MCP_SECRET_COMMAND%"}, Env: env, Dir: ws.Project}
}

// findGitBash looks where Pi does: in Git's usual folders, in the installation
// of the git on the PATH, and then for any Bash on the PATH.
func findGitBash(ctx context.Context, env workspace.Env) string {
	bashIn := func(root string) (string, bool) {
		bash := filepath.Join(root, "bin", "bash.exe")
		_, err := os.Stat(bash)
		return bash, err == nil && filepath.IsAbs(bash)
	}
	for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)"} {
		if bash, ok := bashIn(filepath.Join(env.Get(variable), "Git")); ok {
			return bash
		}
	}
	// Git names ROOT/usr/bin/sh.exe.
	if sh, err := proc.Output(ctx, proc.Command{Name: "git.exe", Args: []string{"var", "GIT_SHELL_PATH"}, Env: env}); err == nil {
		if bash, ok := bashIn(filepath.Join(strings.TrimSpace(sh), "..", "..", "..")); ok {
			return bash
		}
	}
	bash, _ := proc.Command{Name: "bash.exe", Env: env}.Find() // It is "" if there is none.
	return bash
}
