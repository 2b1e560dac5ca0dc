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
// This file refuses an entry that names such a file, and runners.go a program whose job is to
// run the project. Package client keeps npm and Python from picking one up by themselves.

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
	for _, folder := range slices.Concat([]string{ws.Project}, repositoryFolders(ws)) {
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
	if dir := last.dirAt(len(last.words)); inProject(dir) {
		r.checkGuards(e, !paths.Same(r.placeInProject(dir), e.Dir))
	}
}

// checkNamedFiles refuses a command that names any file of the project but plain data.
func (r *resolver) checkNamedFiles(command step) {
	for i, word := range command.words {
		_, value, _ := strings.Cut(word, "=")
		for _, name := range []string{word, value} {
			name = leadingVariable().ReplaceAllLiteralString(name, anyProject+"/") // Its value is not known.
			path := within(command.dirAt(i), strings.TrimPrefix(name, "@"))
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
	ws := r.server.connection.ws
	for _, folder := range slices.Concat([]string{ws.Project}, repositoryFolders(ws)) {
		literal := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(folder)
		found, _ := filepath.Glob(strings.ReplaceAll(braces().ReplaceAllString(pattern, "*"), anyProject, literal)) // A malformed pattern is just a name.
		matches = append(matches, found...)
	}
	return matches
}

// interpreters run a file or a folder that an argument names, even without its extension.
const interpreters = shells + " node nodejs tsx ts-node python pypy ruby perl php lua java dotnet Rscript julia elixir pwsh powershell"

const shells = "sh bash zsh dash fish"

// packageOptions take the name of a package, or else a folder to run as a package.
const packageOptions = "npx uvx --from --with --with-editable --spec --package"

// checkInterpreter refuses a command whose program is chosen by anything in the project.
// It does not need to know an interpreter's options: up to the word that names the
// program, no part of any word may lead into the project, or be a variable of unknown value.
func (r *resolver) checkInterpreter(command step) {
	isAssignment := func(word string) bool { return strings.HasPrefix(word[nameLength(word):], "=") }
	first := slices.IndexFunc(command.words, func(word string) bool {
		return !isAssignment(word) && !slices.Contains(strings.Fields("exec env nohup do then else {"), word)
	})
	for i, word := range command.words {
		name := command.programAt(i)
		switch {
		case i == first && strings.ContainsAny(word, "*$"+anyProject):
			r.refuseIfInProject(word, command.dir)
		case word == "." || word == "source":
			if i == first && i+1 < len(command.words) {
				r.refuseIfInProject(command.words[i+1], command.dir)
			}
		case slices.Contains(strings.Fields(interpreters), name):
			for _, part := range partsBeforeProgram(name, command.words[i+1:]) {
				r.refuseIfInProject(part, command.dirAt(i))
			}
		default:
			if folder := packageFolder(command.words[i:]); folder != "" {
				r.refuseIfInProject(folder, command.dirAt(i))
			}
		}
	}
}

// packageFolder returns the path that a command gives in place of a package's name, or "".
func packageFolder(command []string) string {
	option, value, _ := strings.Cut(command[0], "=")
	if !slices.Contains(strings.Fields(packageOptions), filepath.Base(option)) {
		return ""
	}
	for _, word := range append([]string{value}, command[1:]...) {
		if word == "" || isOption(word) {
			continue
		}
		if strings.ContainsAny(word, `./\`+anyProject) {
			return strings.TrimPrefix(word, "file:")
		}
		break
	}
	return ""
}

// partsBeforeProgram returns each text that may be a path among an interpreter's
// arguments, up to the argument that names its program.
func partsBeforeProgram(interpreter string, args []string) (parts []string) {
	previous := ""
	for _, arg := range args {
		isShellScript := isInlineFlag(arg) && slices.Contains(strings.Fields(shells), interpreter) // Its commands are steps of their own.
		if isShellScript || arg == "-m" && strings.HasPrefix(interpreter, "py") {
			break
		}
		if filepath.IsAbs(arg) && exists(arg) {
			parts = append(parts, arg)
		} else {
			parts = append(parts, partsOf(arg)...)
		}
		if namesProgram(previous, arg) {
			break
		}
		previous = arg
	}
	return parts
}

// namesProgram reports whether an argument is surely an interpreter's program, and not an option's value or a verb.
func namesProgram(previous, arg string) bool {
	if isOption(previous) && !strings.Contains(previous, "=") {
		return filepath.IsAbs(arg) && !isFolder(arg) && !slices.Contains(strings.Fields(preloadOptions+" --env-file"), previous)
	}
	return !isOption(arg) && !slices.Contains(strings.Fields("run exec watch inspect"), arg)
}

// partsOf splits an option such as -Ilib, a list of folders, or inline code.
func partsOf(arg string) []string {
	if isOption(arg) && !strings.HasPrefix(arg, "--") {
		arg = arg[min(2, len(arg)):]
	}
	if filepath.IsAbs(arg) {
		return filepath.SplitList(arg)
	}
	isSeparator := func(c rune) bool { return isShellSeparator(c) || c == ',' || c == filepath.ListSeparator }
	return append(strings.FieldsFunc(arg, isSeparator), arg)
}

// refuseIfInProject refuses a word that names, or may name, any file or folder of the project.
func (r *resolver) refuseIfInProject(word, dir string) {
	path := within(dir, word)
	if word == "" || !inProject(path) {
		return
	}
	isArguments := slices.Contains(strings.Fields("$@ $* $0"), word) // They are words of the outer command.
	if strings.ContainsAny(word, "$"+anyProject) && !isArguments || strings.HasPrefix(word, "sys.path") {
		r.refuseForeign(strings.ReplaceAll(word, anyProject, "…") + " in its command may lead to the project's code")
	}
	for _, extension := range []string{"", ".js", ".ts", ".node", ".rb", ".lua", ".class"} {
		placed := r.placeInProject(path + extension)
		if exists(placed) || strings.Contains(word, "*") && len(r.matchesInProject(path)) > 0 {
			r.refuseForeign("its command uses the project's " + placed)
		}
	}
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
