package config

import (
	"path/filepath"
	"slices"
	"strings"
)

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
			r.refuseIfInProject(word, command.dirs[i])
		case word == "." || word == "source":
			if i == first && i+1 < len(command.words) {
				r.refuseIfInProject(command.words[i+1], command.dirs[i])
			}
		case slices.Contains(strings.Fields(interpreters), name):
			for _, part := range partsBeforeProgram(name, command.words[i+1:]) {
				r.refuseIfInProject(part, command.dirs[i])
			}
		default:
			if folder := packageFolder(command.words[i:]); folder != "" {
				r.refuseIfInProject(folder, command.dirs[i])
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
		r.refuseForeign("a variable or a computed path in its command may lead to the project's code") // The word may hold a secret.
	}
	for _, extension := range []string{"", ".js", ".ts", ".node", ".rb", ".lua", ".class"} {
		placed := r.placeInProject(path + extension)
		if exists(placed) || strings.Contains(word, "*") && len(r.matchesInProject(path)) > 0 {
			r.refuseForeign("its command uses the project's " + placed)
		}
	}
}
