package npx

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const fileVersion = 1

// A resolution is what npx would run, and what that depends on.
type resolution struct {
	Version int      `json:"version"`
	Program string   `json:"program"`
	Env     []string `json:"env"`  // what npx sets, but for the PATH
	Path    string   `json:"path"` // what npx puts before the PATH

	// Stamp is a digest of the state of these.
	Files []string `json:"files"`
	Stamp string   `json:"stamp"`
	// Registry is where to look for a new release. It is nil if npx would not
	// look, and has no URL if only npx can.
	Registry *releases `json:"registry,omitempty"`
}

// command runs the program as npm's shell would, with no shell left behind.
func (r resolution) command(written proc.Command, args []string) proc.Command {
	path := "PATH=" + r.Path + workspace.Env(written.Env).Get("PATH")
	return proc.Command{
		Name: "/bin/sh",
		Args: append([]string{"-c", `exec "$0" "$@"`, r.Program}, args...),
		Env:  slices.Concat(written.Env, r.Env, []string{path, "INIT_CWD=" + ancestors(written.Dir)[0]}),
		Dir:  written.Dir,
	}
}

// A resolver finds the resolution of one command.
type resolver struct {
	invocation
	npx, node string // their real paths
	env       workspace.Env
	dir       string // in which npx runs
	dirs      pi.Dirs
	redact    func(string) string
}

// newResolver reports false for a command that must be left to npx. That
// includes a version manager's npx, which may choose another Node at any time.
func newResolver(written proc.Command, server config.Endpoint, dirs pi.Dirs) (*resolver, bool) {
	r := &resolver{env: written.Env, dir: written.Dir, dirs: dirs, redact: server.Redact}
	if server.UntrustedDir {
		r.dir = dirs.Own("npx").Path
	}
	r.npx, r.node = realPath(written), realPath(proc.Command{Name: "node", Env: written.Env})
	var understood bool
	r.invocation, understood = parse(written.Args)
	_, err := os.Stat(cmp.Or(written.Dir, "."))
	return r, understood && err == nil && runtime.GOOS != "windows" && filepath.Base(r.npx) == "npx-cli.js" && filepath.Base(r.node) == "node"
}

// realPath returns "" if there is no such program.
func realPath(c proc.Command) string {
	path, err := c.Find()
	if err == nil {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}

func (r *resolver) resolve(ctx context.Context) (resolution, error) {
	file := r.cacheFile()
	var found resolution
	text, _ := file.Read() // What cannot be read is found again.
	usable := json.Unmarshal([]byte(text.Content), &found) == nil && found.Version == fileVersion && found.Stamp == r.stamp(found.Files)
	if !usable {
		return r.resolveAnew(ctx, file)
	}
	if found.Registry == nil || found.Registry.unchanged(ctx) {
		return found, nil
	}
	return r.askNpx(ctx, file, found)
}

// cacheFile is named after all that npx reads from its command and environment.
func (r *resolver) cacheFile() textfile.File {
	settings := map[string]string{}
	for _, variable := range r.env {
		name, value, _ := strings.Cut(variable, "=")
		lower := strings.ToLower(name)
		if strings.HasPrefix(lower, "npm_") || strings.HasSuffix(lower, "_proxy") || slices.Contains(npmVariables, name) {
			settings[name] = value
		}
	}
	key, _ := json.Marshal([]any{r.npx, r.node, r.dir, r.npxArgs, settings}) // Strings always encode.
	sum := sha256.Sum256(key)
	file := r.dirs.Own(fmt.Sprintf("npx/resolved/%x.json", sum[:16]))
	file.Private = true
	return file
}

var npmVariables = []string{"CI", "DESTDIR", "EDITOR", "HOME", "NODE_ENV", "NODE_OPTIONS", "PREFIX", "VISUAL"}

// stamp digests the size and time of each file, and the text of each npmrc with
// its variables expanded.
func (r *resolver) stamp(files []string) string {
	digest := sha256.New()
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(digest, path, info.Size(), info.ModTime().UnixNano())
		}
		if strings.HasSuffix(path, "npmrc") {
			text, _ := textfile.File{Path: path}.Read() // npm cannot read it either.
			fmt.Fprintln(digest, os.Expand(text.Content, func(name string) string { return r.env.Get(strings.TrimSuffix(name, "?")) }))
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// resolveAnew reads npm's settings, which say what a resolution depends on.
func (r *resolver) resolveAnew(ctx context.Context, file textfile.File) (resolution, error) {
	if _, _, err := prepareFolder(r.dirs); err != nil {
		return resolution{}, err
	}
	output, err := r.run(ctx, filepath.Join(filepath.Dir(r.npx), "npm-cli.js"), "config", "list", "--json", "--no-workspaces")
	if err != nil {
		return resolution{}, err
	}
	settings := gjson.Parse(output)
	if !settings.IsObject() || settings.Get("script-shell").Str != "" {
		return resolution{}, errors.New("npm has a script shell of the user's")
	}
	prefix := settings.Get("prefix").Str
	npmrcs := []string{settings.Get("userconfig").Str, settings.Get("globalconfig").Str}
	files := []string{r.npx, r.node, filepath.Join(prefix, "bin"), filepath.Join(prefix, "lib", "node_modules", r.name, "package.json")}
	for _, folder := range ancestors(r.dir) {
		npmrcs = append(npmrcs, filepath.Join(folder, ".npmrc"))
		for _, name := range []string{"package.json", "node_modules/.bin", "node_modules/.package-lock.json", "node_modules/" + r.name + "/package.json"} {
			files = append(files, filepath.Join(folder, name))
		}
	}
	found := resolution{Version: fileVersion, Files: append(files, npmrcs...)}
	if !exactVersion().MatchString(r.version) {
		found.Registry = &releases{URL: r.releasesURL(settings, npmrcs)}
		found.Registry.unchanged(ctx) // before npx looks, so that no release falls between the two
	}
	return r.askNpx(ctx, file, found)
}

// askNpx has npx choose and install the package, and completes found with that.
func (r *resolver) askNpx(ctx context.Context, file textfile.File, found resolution) (resolution, error) {
	_, shell, err := prepareFolder(r.dirs)
	if err != nil {
		return resolution{}, err
	}
	output, err := r.run(ctx, r.npx, append([]string{"--script-shell=" + shell}, r.npxArgs...)...)
	if err != nil {
		return resolution{}, err
	}
	var env map[string]string
	output = strings.TrimSpace(output)
	if err := json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &env); err != nil {
		return resolution{}, err
	}
	var extendsPath bool
	found.Program, found.Env = strings.Trim(env["npm_lifecycle_script"], `'"`), r.added(env)
	found.Path, extendsPath = strings.CutSuffix(env["PATH"], r.env.Get("PATH"))
	program, err := proc.Command{Name: found.Program, Env: []string{"PATH=" + found.Path}}.Find()
	if err != nil || !extendsPath {
		return resolution{}, errors.New("npx runs something other than a package's program")
	}

	if r.version == "" && !strings.Contains(program, "/_npx/") {
		found.Registry = nil // npx takes an installed package, however old
	}
	found.Files = append(found.Files, program, filepath.Join(program, "..", "..", ".package-lock.json"))
	found.Files = slices.Compact(slices.Sorted(slices.Values(found.Files)))
	found.Stamp = r.stamp(found.Files)
	if !slices.ContainsFunc(found.Env, r.holdsSecret) {
		content, _ := json.Marshal(found) // Strings always encode.
		_ = file.Write(string(content))   // Without it, the next start is only slower.
	}
	return found, nil
}

func (r *resolver) run(ctx context.Context, script string, args ...string) (string, error) {
	return proc.Output(ctx, proc.Command{Name: r.node, Args: append([]string{script}, args...), Env: r.env, Dir: r.dir})
}

// added returns the variables that npx has set, without those of the shell.
func (r *resolver) added(env map[string]string) (variables []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		before, had := r.env.Lookup(name)
		if (!had || before != env[name]) && !slices.Contains([]string{"PATH", "PWD", "OLDPWD", "SHLVL", "_"}, name) {
			variables = append(variables, name+"="+env[name])
		}
	}
	return variables
}

func (r *resolver) holdsSecret(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	u, err := url.Parse(value)
	return config.NamesSecret(strings.ReplaceAll(name, "author", "")) || err == nil && u.User != nil || r.redact(value) != value
}
