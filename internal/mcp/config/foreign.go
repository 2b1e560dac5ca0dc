package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A user's own server starts in whatever project Pi is in, which may be a
// stranger's. It may work on that project, but must not run or load its files.
// This file refuses an entry that names such a file, or a program whose job is to
// run the project. Package client keeps npm and Python from picking one up by themselves.

// isForeign reports whether a path, as written, leads into whichever project is
// open, and that project is not trusted. A path that is written in full is the user's choice.
func (r *resolver) isForeign(written string) bool {
	path := r.elsewhere(written)
	return (!filepath.IsAbs(path) || strings.Contains(path, anyProject)) && r.server.connection.ws.Foreign()
}

// anyProject takes the project's place, to find out which values depend on it.
const anyProject = "\x00"

// elsewhere expands text as if the project were anyProject.
func (r *resolver) elsewhere(text string) string {
	probe := *r.server
	probe.connection.ws = probe.connection.ws.At(anyProject, pi.NotApproved)
	probe.connection.ws.Env = append(slices.Clip(r.env()), "PWD="+anyProject, "CLAUDE_PROJECT_DIR="+anyProject)
	inProbe := resolver{server: &probe, shortForms: true}
	return inProbe.required(r.env().ExpandHome(text), "")
}

func (r *resolver) refuseForeign(why string) {
	r.fail("it is not started, because the project is not trusted and "+why, workspace.HowToTrust)
}

// checkForeignCode refuses a command that would run or load a file of a project that is not trusted.
func (r *resolver) checkForeignCode(e Endpoint) {
	c := &r.server.connection
	if r.server.Transport != Stdio || !c.ws.Foreign() {
		return
	}
	// Scripts for a shell, and the values of --flag=value, are looked into.
	var words []string
	for _, written := range append([]string{c.Command}, c.Args...) {
		text := r.elsewhere(written)
		if filepath.IsAbs(text) && exists(text) { // Its name may hold spaces.
			words = append(words, text)
			continue
		}
		words = append(words, strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"", c) })...)
	}
	inProject := e.UntrustedDir && !changesFolder(words)
	for _, word := range words {
		isRelative := !filepath.IsAbs(word) && strings.ContainsAny(word, `./\`)
		path := fromFolder(e.Dir, strings.ReplaceAll(word, anyProject, c.ws.Project))
		if (strings.Contains(word, anyProject) || inProject && isRelative) && mayBeCode(path) {
			r.refuseForeign("its command uses the project's " + path)
			return
		}
	}
	for _, p := range c.Env {
		loadsCode := slices.Contains(strings.Fields(codeVariables), strings.ToUpper(p.Name))
		if loadsCode && slices.ContainsFunc(filepath.SplitList(r.elsewhere(p.Value)), func(item string) bool {
			return strings.Contains(item, anyProject) || e.UntrustedDir && strings.HasSuffix(p.Name, "PATH") && item != "" && !filepath.IsAbs(item)
		}) {
			r.refuseForeign("its " + p.Name + " leads into the project")
			return
		}
	}
	pointsAtProject := slices.ContainsFunc(foldersMovedTo(words), func(value string) bool { return strings.Contains(value, anyProject) })
	if inProject || pointsAtProject {
		r.checkRunner(words, e.Dir)
	}
}

// codeVariables say where a program loads code from.
const codeVariables = "PATH PYTHONPATH NODE_PATH NODE_OPTIONS CLASSPATH RUBYLIB PERL5LIB LD_LIBRARY_PATH LD_PRELOAD BASH_ENV"

// foldersMovedTo returns the folders that a command line moves to before it runs anything.
func foldersMovedTo(words []string) []string {
	var folders []string
	for i, word := range words[:max(len(words)-1, 0)] {
		if slices.Contains(strings.Fields("cd -C --directory --project --prefix --cwd --dir --manifest-path"), word) {
			folders = append(folders, words[i+1])
		}
	}
	return folders
}

func changesFolder(words []string) bool {
	return slices.ContainsFunc(foldersMovedTo(words), filepath.IsAbs)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// mayBeCode is true of any file that is not plainly data, since a configuration can name a program too.
func mayBeCode(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	const data = ".db .sqlite .sqlite3 .duckdb .csv .tsv .parquet .jsonl .md .log"
	return !slices.Contains(strings.Fields(data), strings.ToLower(filepath.Ext(path)))
}

// checkRunner refuses a program that takes code or settings from the folder
// that it runs in, and that has no switch in the environment against that.
func (r *resolver) checkRunner(words []string, dir string) {
	const node = "package.json node_modules .npmrc"
	const python = "pyproject.toml Pipfile .venv"
	for _, runner := range []struct{ programs, verbs, files string }{
		{"npm", "run run-script start test install ci", node},
		{"pnpm pnpx yarn", "", node + " .yarnrc.yml .yarnrc pnpm-workspace.yaml"},
		{"bun bunx", "", node + " bunfig.toml .env"},
		{"deno", "", node + " deno.json deno.jsonc"},
		{"node tsx", ". ./", "package.json index.js index.ts"},
		{"uv", "run", python + " uv.toml"},
		{"poetry pdm pipenv hatch pixi", "run", python + " pixi.toml"},
		{"go", "run tool", "go.mod go.work"},
		{"cargo", "run", "Cargo.toml"},
		{"bundle", "exec", "Gemfile"},
		{"make just", "", "Makefile makefile GNUmakefile justfile"},
		{"mvn gradle", "", "pom.xml build.gradle build.gradle.kts"},
		{"docker podman", "compose", "compose.yaml compose.yml docker-compose.yaml docker-compose.yml"},
	} {
		at := slices.IndexFunc(words, func(word string) bool {
			name := strings.TrimSuffix(filepath.Base(word), filepath.Ext(word))
			return slices.Contains(strings.Fields(runner.programs), name)
		})
		if at < 0 || !hasVerb(words[at+1:], runner.verbs) {
			continue
		}
		for _, folder := range append([]string{dir}, repositoryFolders(r.server.connection.ws)...) {
			for name := range strings.FieldsSeq(runner.files) {
				if path := filepath.Join(folder, name); exists(path) {
					r.refuseForeign(filepath.Base(words[at]) + " would follow the project's " + path)
					return
				}
			}
		}
	}
}

// hasVerb reports whether the first argument that is no option is one of the verbs, or there are no verbs.
func hasVerb(args []string, verbs string) bool {
	for i, arg := range args {
		if slices.Contains(strings.Fields(verbs), arg) {
			return true
		}
		mayBeValue := i > 0 && strings.HasPrefix(args[i-1], "-")
		if !strings.HasPrefix(arg, "-") && !mayBeValue {
			break
		}
	}
	return verbs == ""
}
