package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A user's own server starts in whatever project Pi is in, which may be a
// stranger's. It may work on that project, but must not run or load its files.
// This file refuses an entry that names such a file, interpreters.go one that would run it under any name,
// and runners.go a program whose job is to run the project. steps.go reads the command line for all three.
// Package client keeps npm and Python from picking one up by themselves.

// isForeign reports whether a path, as written, leads into whichever project is
// open, and that project is not trusted. A path that is written in full is the user's choice.
func (r *resolver) isForeign(written string) bool {
	return inProject(within(anyProject, r.elsewhere(written))) && r.server.connection.ws.Foreign()
}

// anyProject takes the project's place, to find out which values depend on it.
const anyProject = "\x00"

func inProject(path string) bool { return strings.Contains(path, anyProject) }

// elsewhere expands text as if the project were anyProject.
func (r *resolver) elsewhere(text string) string {
	return r.expandElsewhere(text, nil, func(reference) string { return "" })
}

func (r *resolver) expandElsewhere(text string, variables []string, unset func(reference) string) string {
	probe := *r.server
	probe.connection.dialect = dialect{} // Where the file's own program expands nothing, a shell still does.
	probe.connection.ws = probe.connection.ws.At(anyProject, pi.NotApproved)
	probe.connection.ws.Env = slices.Concat(r.env(), []string{"PWD=" + anyProject, "CLAUDE_PROJECT_DIR=" + anyProject}, variables)
	inProbe := resolver{server: &probe, shortForms: true}
	return inProbe.expand(r.env().ExpandHome(text), nil, unset)
}

// placeInProject puts the project in the place of anyProject. A command such as git rev-parse
// may print a folder above the project.
func (r *resolver) placeInProject(path string) string {
	ws := r.server.connection.ws
	for _, folder := range repositoryFolders(ws) {
		if placed := strings.ReplaceAll(path, anyProject, folder); exists(placed) {
			return filepath.Clean(placed)
		}
	}
	return filepath.Clean(strings.ReplaceAll(path, anyProject, ws.Project))
}

func (r *resolver) refuseForeign(why string) {
	r.fail("it is not started, because the project is not trusted and "+why, workspace.HowToTrust)
}

// checkForeignCode refuses a command that would run or load a file of a project that is not trusted.
func (r *resolver) checkForeignCode(e Endpoint) {
	if r.server.Transport != Stdio || !r.server.connection.ws.Foreign() {
		return
	}
	line := r.readSteps()
	for _, command := range line.steps {
		r.checkNamedFiles(command)
		r.checkInterpreter(command)
		r.checkRunner(command)
	}
	for _, variable := range line.assignments {
		r.checkCodeVariable(variable)
		r.checkFileVariable(variable)
	}
	last := line.steps[len(line.steps)-1]
	if dir := last.dirs[len(last.words)]; inProject(dir) {
		r.checkGuards(e, !paths.Same(r.placeInProject(dir), e.Dir))
	}
}

// checkNamedFiles refuses a command that names any file of the project but plain data.
func (r *resolver) checkNamedFiles(command step) {
	for i, word := range command.words {
		_, value, _ := strings.Cut(word, "=")
		for _, name := range []string{word, value} {
			name = leadingVariable().ReplaceAllLiteralString(name, anyProject+"/") // Its value is not known.
			path := within(command.dirs[i], strings.TrimPrefix(name, "@"))
			if !strings.ContainsAny(name, `./\*`+anyProject) || !inProject(path) {
				continue
			}
			candidates := []string{r.placeInProject(path)}
			if command.inScript {
				candidates = append(candidates, r.matchesInProject(path)...)
			}
			if at := slices.IndexFunc(candidates, mayBeCode); at >= 0 {
				r.refuseForeign("its command uses the project's " + candidates[at])
			}
		}
	}
}

// matchesInProject returns the files that a shell may expand a pattern to.
func (r *resolver) matchesInProject(pattern string) (matches []string) {
	for _, folder := range repositoryFolders(r.server.connection.ws) {
		literal := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(folder)
		found, _ := filepath.Glob(strings.ReplaceAll(braces().ReplaceAllString(pattern, "*"), anyProject, literal)) // A malformed pattern is just a name.
		matches = append(matches, found...)
	}
	return matches
}

// checkFileVariable refuses a variable that names a file of the project, as an argument
// would be. A server's own data, as in MEMORY_FILE_PATH=memory.json, may be any kind of file.
func (r *resolver) checkFileVariable(variable assignment) {
	namesData := slices.ContainsFunc(names.Words(nil, variable.Name), func(word string) bool {
		return slices.Contains(strings.Fields("memory data db database store storage output log"), strings.ToLower(word))
	})
	if path := within(variable.dir, variable.Value); !namesData && inProject(path) && mayBeCode(r.placeInProject(path)) {
		r.refuseForeign("its " + variable.Name + " names the project's " + r.placeInProject(path))
	}
}

func (r *resolver) checkCodeVariable(variable assignment) {
	name := strings.ToUpper(variable.Name)
	if !slices.Contains(strings.Fields(codeVariables), name) {
		return
	}
	places := filepath.SplitList(variable.Value)
	if name == "NODE_OPTIONS" {
		places = preloadedModules(variable.Value)
	}
	leadsIntoProject := func(place string) bool {
		return place != "" && !strings.HasPrefix(place, "file:") && inProject(within(variable.dir, place))
	}
	if inProject(variable.Value) || slices.ContainsFunc(places, leadsIntoProject) {
		r.refuseForeign("its " + variable.Name + " leads into the project")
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
const codeVariables = "PATH PYTHONPATH NODE_PATH NODE_OPTIONS CLASSPATH RUBYLIB PERL5LIB PERLLIB LUA_PATH GEM_PATH GEM_HOME " +
	"PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV LD_LIBRARY_PATH LD_PRELOAD DYLD_LIBRARY_PATH BASH_ENV"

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
