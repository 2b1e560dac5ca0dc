// Package npx starts the program that an npx command names, without the npm
// process that would otherwise stay beside it.
//
// It does not imitate npm. It runs npx with a script shell that reports the
// program and its environment in place of running it, so npx chooses and
// installs the package as always. That choice is used again for as long as
// nothing that it depends on has changed. A command that is not fully
// understood is left to npx.
//
// In a project that is not trusted, npx runs in a folder of ours, so that the
// project's node_modules, package.json and .npmrc have no say in what runs. The
// server still runs in the project. For an npx behind a wrapper or in a script,
// guard.cjs does the same from within npm.
package npx

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

//go:embed shell.sh
var shellScript string

//go:embed guard.cjs
var guardScript string

// Command returns what to run for a stdio server. Unless that uses npx, it is
// the server's command as it stands.
func Command(ctx context.Context, server config.Endpoint, dirs pi.Dirs) (proc.Command, error) {
	written := proc.Command{Name: server.Command, Args: server.Args, Env: server.Env, Dir: server.Dir}
	if written.Env == nil {
		written.Env = os.Environ()
	}
	guarded := written
	needsGuard := server.UntrustedDir && hasNodeFiles(written.Dir)
	if needsGuard {
		env, err := guardEnv(written, dirs)
		if err != nil {
			return proc.Command{}, fmt.Errorf("cannot keep npx out of the project, which is not trusted: %w", err)
		}
		guarded.Env = slices.Concat(written.Env, env)
	}
	options := optionsStart(written)
	if options < 0 {
		return guarded, nil
	}
	// The guard decides about a name that may be one of the project's own programs.
	if r, ok := newResolver(written, server, dirs); ok && (!needsGuard || !hasProgram(written.Dir, r.name)) {
		found, err := r.resolve(ctx)
		if err == nil {
			return found.command(guarded, r.programArgs), nil
		}
		if ctx.Err() != nil {
			return proc.Command{}, fmt.Errorf("%w; npx was still fetching %s", context.Cause(ctx), r.name)
		}
		// Run as written, npx either works or says what is wrong.
	}
	if needsGuard {
		return outsideProject(guarded, options, dirs)
	}
	return written, nil
}

// guardEnv returns the variables that make every Node below the command load guard.cjs.
func guardEnv(c proc.Command, dirs pi.Dirs) ([]string, error) {
	folder, _, err := prepareFolder(dirs)
	guard := strings.ReplaceAll(filepath.ToSlash(filepath.Join(folder, "guard.cjs")), `"`, `\"`)
	options := strings.TrimSpace(`--require "` + guard + `" ` + workspace.Env(c.Env).Get("NODE_OPTIONS"))
	return []string{"NODE_OPTIONS=" + options, "EXTENSION_SETTINGS_UNTRUSTED=" + ancestors(c.Dir)[0]}, err
}

// hasProgram reports whether a package in dir or above it provides a program of that name.
func hasProgram(dir, name string) bool {
	return slices.ContainsFunc(ancestors(dir), func(folder string) bool {
		_, err := os.Lstat(filepath.Join(folder, "node_modules", ".bin", name))
		return err == nil
	})
}

// optionsStart returns the index of the argument at which npx's options begin,
// or -1 if the command is not npx, "npm exec", or one of them behind "cmd /c" or env.
func optionsStart(c proc.Command) int {
	words := append([]string{c.Name}, c.Args...)
	at := 0
	switch programName(c.Name) {
	case "cmd":
		at = 1 + slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "/c") })
	case "env":
		at = 1 + slices.IndexFunc(c.Args, func(word string) bool { return !strings.Contains(word, "=") })
	}
	switch {
	case at < len(words) && programName(words[at]) == "npx":
		return at
	case at+1 < len(words) && programName(words[at]) == "npm" && (words[at+1] == "exec" || words[at+1] == "x"):
		return at + 1
	}
	return -1
}

func programName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
}

// An invocation is a command line of npx that names one package of a registry.
type invocation struct {
	npxArgs     []string // up to the package or the program
	programArgs []string
	name        string
	version     string // a version, a range, a tag or nothing
}

var (
	plainFlags  = []string{"-y", "--yes", "--yes=true", "-q", "--quiet", "-s", "--silent"}
	packageSpec = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~<>=*][\w^~<>=*|+. -]*))?$`)
	})
	exactVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+\.\d+\.\d+(-[\w.-]+)?$`) })
)

func parse(args []string) (invocation, bool) {
	var specs []string
	at := 0
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		spec, inline := strings.CutPrefix(args[at], "--package=")
		switch {
		case inline:
			specs = append(specs, spec)
		case (args[at] == "-p" || args[at] == "--package") && at+1 < len(args):
			at++
			specs = append(specs, args[at])
		case args[at] == "--" && at+1 < len(args) && !strings.HasPrefix(args[at+1], "-"):
		case !slices.Contains(plainFlags, args[at]):
			return invocation{}, false
		}
	}
	if at == len(args) || len(specs) > 1 {
		return invocation{}, false
	}
	spec := append(specs, args[at])[0]
	parts := packageSpec().FindStringSubmatch(spec)
	if parts == nil || slices.Contains([]string{".tgz", ".tar", ".gz"}, strings.ToLower(filepath.Ext(spec))) {
		return invocation{}, false
	}
	return invocation{npxArgs: args[:at+1], programArgs: args[at+1:], name: parts[1], version: parts[2]}, true
}

// hasNodeFiles reports whether npx would find anything in dir or above it.
func hasNodeFiles(dir string) bool {
	paths := []string{filepath.Join(dir, ".npmrc")}
	for _, folder := range ancestors(dir) {
		paths = append(paths, filepath.Join(folder, "package.json"), filepath.Join(folder, "node_modules"))
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}

// ancestors returns dir, as a process in it sees it, and the folders above it.
func ancestors(dir string) []string {
	dir, _ = filepath.Abs(dir) // Without a working folder, nothing can start.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	folders := []string{dir}
	for filepath.Dir(dir) != dir {
		dir = filepath.Dir(dir)
		folders = append(folders, dir)
	}
	return folders
}

// outsideProject returns the command with npx kept away from the project's files.
func outsideProject(c proc.Command, options int, dirs pi.Dirs) (proc.Command, error) {
	folder, shell, err := prepareFolder(dirs)
	if err != nil {
		return proc.Command{}, fmt.Errorf("cannot run npx outside the project, which is not trusted: %w", err)
	}
	if runtime.GOOS == "windows" {
		return outsideProjectOnWindows(c, options, folder)
	}
	project := ancestors(c.Dir)[0]
	if c.Name, err = c.Find(); err != nil {
		return proc.Command{}, err
	}
	c.Args = slices.Insert(slices.Clone(c.Args), options, "--script-shell="+shell)
	c.Env, c.Dir = append(slices.Clip(c.Env), "EXTENSION_SETTINGS_NPX_FOLDER="+project), folder
	return c, nil
}

// outsideProjectOnWindows has no script shell to change folders with, so npx
// runs in the project and is given another prefix. It still puts the project's
// programs on the PATH, where they could stand in for Node.
func outsideProjectOnWindows(c proc.Command, options int, folder string) (proc.Command, error) {
	for _, dir := range ancestors(c.Dir) {
		programs, _ := os.ReadDir(filepath.Join(dir, "node_modules", ".bin")) // Most folders have none.
		for _, program := range programs {
			if stem, _, _ := strings.Cut(program.Name(), "."); strings.EqualFold(stem, "node") {
				return proc.Command{}, fmt.Errorf(`npx would run the Node in %s, and the project is not trusted; trust it, or give the server a "cwd" outside it`, filepath.Join(dir, "node_modules"))
			}
		}
	}
	c.Args = slices.Insert(slices.Clone(c.Args), options, "--prefix", folder)
	c.Env = append(slices.Clip(c.Env), "NoDefaultCurrentDirectoryInExePath=1")
	return c, nil
}

// prepareFolder returns our folder for npx to run in, and the script shell. The
// package.json there ends npm's search for a project.
func prepareFolder(dirs pi.Dirs) (folder, shell string, err error) {
	for name, content := range map[string]string{"package.json": "{}\n", "shell.sh": shellScript, "guard.cjs": guardScript} {
		file := dirs.Own("npx/" + name)
		file.Private = true
		if err := file.Write(content); err != nil {
			return "", "", err
		}
	}
	shell = dirs.Own("npx/shell.sh").Path
	return filepath.Dir(shell), shell, os.Chmod(shell, 0o700)
}
