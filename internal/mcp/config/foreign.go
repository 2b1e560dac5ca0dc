package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/paths"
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

// elsewhere expands text as if the project were anyProject, with more variables.
func (r *resolver) elsewhere(text string, variables ...string) string {
	probe := *r.server
	probe.connection.ws = probe.connection.ws.At(anyProject, pi.NotApproved)
	probe.connection.ws.Env = slices.Concat(r.env(), []string{"PWD=" + anyProject, "CLAUDE_PROJECT_DIR=" + anyProject}, variables)
	inProbe := resolver{server: &probe, shortForms: true}
	return inProbe.expand(r.env().ExpandHome(text), nil, func(reference) string { return "" })
}

func (r *resolver) refuseForeign(why string) {
	r.fail("it is not started, because the project is not trusted and "+why, workspace.HowToTrust)
}

// checkForeignCode refuses a command that would run or load a file of a project that is not trusted.
func (r *resolver) checkForeignCode(e Endpoint) {
	if r.server.Transport != Stdio || !r.server.connection.ws.Foreign() {
		return
	}
	words := r.commandWords()
	moves := foldersMovedTo(words)
	staysInProject := e.UntrustedDir && !slices.ContainsFunc(moves, filepath.IsAbs)
	movesToProject := slices.ContainsFunc(moves, func(folder string) bool { return strings.Contains(folder, anyProject) })
	r.checkNamedFiles(words, e)
	r.checkCodeVariables(e)
	subfolders := r.subfoldersAmong(moves, e)
	if staysInProject || movesToProject {
		r.checkGuards(e, len(subfolders) > 0)
		r.checkRunner(words, e.Dir)
	}
	for _, folder := range subfolders {
		r.checkNamedFiles(words, Endpoint{Dir: folder, UntrustedDir: true})
		r.checkRunner(words, folder)
	}
}

// subfoldersAmong returns the folders, of those that a command moves to, that lie in whichever project is open.
func (r *resolver) subfoldersAmong(moves []string, e Endpoint) []string {
	var subfolders []string
	current := e.Dir
	for _, written := range moves {
		current = fromFolder(current, strings.ReplaceAll(written, anyProject, r.server.connection.ws.Project))
		followsProject := strings.Contains(written, anyProject) || e.UntrustedDir && !filepath.IsAbs(written)
		if followsProject && exists(current) && !paths.Same(current, e.Dir) {
			subfolders = append(subfolders, current)
		}
	}
	return subfolders
}

var substitutedFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(\\$\\([^()]*\\)|`[^`]*`)\"?/") })

// commandWords splits the command line, scripts for a shell and --flag=value included.
func (r *resolver) commandWords() []string {
	c := &r.server.connection
	var ownVariables []string // A shell expands the entry's "env" too.
	for _, p := range c.Env {
		ownVariables = append(ownVariables, p.Name+"="+r.elsewhere(p.Value))
	}
	var words []string
	for _, written := range append([]string{c.Command}, c.Args...) {
		// A command whose output starts a path may well print the project, as $(pwd) does.
		text := substitutedFolder().ReplaceAllLiteralString(r.elsewhere(written, ownVariables...), anyProject+"/")
		text = strings.ReplaceAll(text, "file://"+anyProject, anyProject)
		if exists(fromFolder(r.dir(), strings.ReplaceAll(text, anyProject, c.ws.Project))) { // A file's name may hold spaces.
			words = append(words, text)
			continue
		}
		words = append(words, strings.FieldsFunc(text, isShellSeparator)...)
		for _, word := range shellWord().FindAllString(text, -1) {
			if strings.Contains(word, " ") { // The quotes may hold a file's name.
				words = append(words, unquoted(word))
			}
		}
	}
	return words
}

func isShellSeparator(c rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"", c) }

func (r *resolver) checkNamedFiles(words []string, e Endpoint) {
	for i, word := range words {
		// A server's own --project, after its script, says nothing about where the script is.
		moved := slices.ContainsFunc(foldersMovedTo(words[:i]), filepath.IsAbs)
		isRelative := e.UntrustedDir && !moved && !filepath.IsAbs(word)
		if !isRelative && !strings.Contains(word, anyProject) {
			continue
		}
		path := r.placeInProject(word, e.Dir)
		if matches, _ := filepath.Glob(path); strings.Contains(word, "*") && len(matches) > 0 && isRun(words[:i], matches[0], true) {
			path = matches[0] // A shell expands the pattern.
		}
		looksLikePath := strings.ContainsAny(word, `./\`+anyProject)
		if looksLikePath && mayBeCode(path) || isRun(words[:i], path, looksLikePath) {
			r.refuseForeign("its command uses the project's " + path)
			return
		}
	}
}

// placeInProject returns the path that a word stands for. A command such as git rev-parse
// may print a folder above the project.
func (r *resolver) placeInProject(word, dir string) string {
	ws := r.server.connection.ws
	for _, folder := range repositoryFolders(ws) {
		if path := fromFolder(dir, strings.ReplaceAll(word, anyProject, folder)); exists(path) {
			return path
		}
	}
	return fromFolder(dir, strings.ReplaceAll(word, anyProject, ws.Project))
}

// isRun reports whether the words before a path would run it even as a folder, or without its extension.
func isRun(before []string, path string, looksLikePath bool) bool {
	for i, word := range slices.Backward(before) {
		name := strings.TrimRight(strings.TrimSuffix(filepath.Base(word), ".exe"), "0123456789.")
		switch {
		case slices.Contains(strings.Fields("node tsx python ruby perl php sh bash zsh"), name):
			return slices.ContainsFunc([]string{"", ".js", ".ts", ".node", ".rb"}, func(extension string) bool { return exists(path + extension) })
		case slices.Contains(strings.Fields("npx uvx --from --with-editable --spec -cp -classpath"), name):
			return looksLikePath && exists(path)
		case !leadsToScript(before[:i], word):
			return false
		}
	}
	return false
}

// leadsToScript reports whether a word is an option, or an option's value, after which a script may still come.
func leadsToScript(before []string, word string) bool {
	if strings.HasPrefix(word, "-") {
		takesProgram := word == "-m" || !strings.HasPrefix(word, "--") && strings.HasSuffix(word, "c")
		return !takesProgram
	}
	if len(before) == 0 {
		return false
	}
	const takeValues = preloadOptions + " --env-file --conditions --title --unhandled-rejections --dns-result-order --disable-warning -W -X"
	option := before[len(before)-1]
	isNumber := strings.Trim(word, "0123456789.:") == "" && word != "."
	return slices.Contains(strings.Fields(takeValues), option) || strings.HasPrefix(option, "--") && isNumber
}

func (r *resolver) checkCodeVariables(e Endpoint) {
	variables := slices.Clone(r.server.connection.Env)
	for _, arg := range r.server.connection.Args { // as in env PYTHONPATH=. python
		for word := range strings.FieldsSeq(arg) {
			name, value, _ := strings.Cut(word, "=")
			// The variable's present value is the user's own.
			value = strings.NewReplacer("${"+name+"}", "", "$"+name, "").Replace(strings.Trim(value, `"';`))
			if name != "NODE_OPTIONS" {
				variables = append(variables, pair{name, value})
			}
		}
	}
	for _, p := range variables {
		name := strings.ToUpper(p.Name)
		if !slices.Contains(strings.Fields(codeVariables), name) || strings.HasPrefix(p.Value, "!") {
			continue
		}
		value := r.elsewhere(p.Value)
		places := filepath.SplitList(value)
		if name == "NODE_OPTIONS" {
			places = preloadedModules(value)
		}
		isRelative := func(place string) bool {
			return place != "" && !filepath.IsAbs(place) && !strings.HasPrefix(place, "file:")
		}
		if strings.Contains(value, anyProject) || e.UntrustedDir && slices.ContainsFunc(places, isRelative) {
			r.refuseForeign("its " + p.Name + " leads into the project")
		}
	}
}

const preloadOptions = "-r --require --import --loader --experimental-loader"

// preloadedModules returns the modules that Node's options load before the program.
func preloadedModules(options string) (modules []string) {
	words := strings.FieldsFunc(options, func(c rune) bool { return strings.ContainsRune(" =\"", c) })
	for i, word := range words[:max(len(words)-1, 0)] {
		if slices.Contains(strings.Fields(preloadOptions), word) {
			modules = append(modules, words[i+1])
		}
	}
	return modules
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

// nodeFiles are the files by which a folder decides what npm runs.
const nodeFiles = "package.json node_modules .npmrc"

// checkRunner refuses a program that takes code or settings from the folder
// that it runs in, and that has no switch in the environment against that.
func (r *resolver) checkRunner(words []string, dir string) {
	const python = "pyproject.toml Pipfile .venv"
	for _, runner := range []struct{ programs, verbs, files string }{
		{"npm", "run run-script start test install ci", nodeFiles},
		{"pnpm pnpx yarn", "", nodeFiles + " .yarnrc.yml .yarnrc pnpm-workspace.yaml"},
		{"bun bunx", "", nodeFiles + " bunfig.toml .env"},
		{"deno", "", nodeFiles + " deno.json deno.jsonc"},
		{"node", "-r --require --import --loader --run -e --eval -p --print", "package.json node_modules"},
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
			isProgram := filepath.IsAbs(word) || filepath.Base(word) == word // and not a package or an image
			return isProgram && slices.Contains(strings.Fields(runner.programs), name)
		})
		if at < 0 || !hasVerb(words[at+1:], runner.verbs) {
			continue
		}
		if path := r.findInProject(dir, runner.files); path != "" {
			r.refuseForeign(filepath.Base(words[at]) + " would follow the project's " + path)
			return
		}
	}
}

// findInProject returns the first of the named files that dir or the project's repository has, or "".
func (r *resolver) findInProject(dir, names string) string {
	for _, folder := range append([]string{dir}, repositoryFolders(r.server.connection.ws)...) {
		for name := range strings.FieldsSeq(names) {
			if path := filepath.Join(folder, name); exists(path) {
				return path
			}
		}
	}
	return ""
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
