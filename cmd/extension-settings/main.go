// Extension-settings manages the settings, MCP servers, MCP permissions and
// subagents of the Pi coding agent, from the shell and inside Pi.
//
// This package turns flags into calls and results into text. It decides nothing.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// The exit statuses.
const (
	statusDone   = 0
	statusNo     = 1 // not set, not allowed, problems found, the tool failed
	statusFailed = 2
)

func main() {
	jq.ServeIfChild()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(os.Args[1:]))
}

func (a *app) run(args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.warnOfOtherVersion(cmd)
	a.keepOwnFolderOutOfGit()
	if err == nil {
		return statusDone
	}
	if !errors.Is(err, errNo) {
		a.warn(err)
		if runtime.GOOS == "windows" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "'") }) {
			a.note(`cmd passes single quotes on as text; use double quotes, and \" for a quote inside them`)
		}
		return statusFailed
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		a.warn(refused.reason)
	}
	return statusNo
}

// keepOwnFolderOutOfGit covers a folder that an earlier release made, or that a
// command has just made for files with no secret in them.
func (a *app) keepOwnFolderOutOfGit() {
	if dirs, err := pi.Locate(a.agentDir, a.projectDir); err == nil {
		_ = textfile.KeepOutOfGit(dirs.OwnFolder()) // This fails if there is no such folder.
	}
}

// errNo ends a command whose answer is no, and which has said all there is to say.
var errNo = errors.New("no")

// no is errNo with a reason for stderr.
func no(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...)}
}

type refusal struct{ reason error }

func (r refusal) Error() string { return r.reason.Error() }
func (r refusal) Unwrap() error { return errNo }

// interruptible returns a context that ends when the process is told to. Only
// commands with something to clean up use it: it costs a thread.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
