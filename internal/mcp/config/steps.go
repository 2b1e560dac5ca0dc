package config

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A step is one simple command of a server's command line: the line itself, or a
// command in an argument that may be a script. Its paths have anyProject for the project.
type step struct {
	words []string
	// dirs has the folder in which each word is read, and then the folder in which the program runs.
	dirs []string
	// inScript says that a shell may expand the patterns among the words.
	inScript bool
}

// An assignment is a variable that the entry's "env" or its command line sets for the steps in dir.
type assignment struct {
	pair
	dir string
}

// A stepReader follows a command line as a shell would, without running any of it.
// It knows no wrapper by name: any argument with a space may be a script.
type stepReader struct {
	resolver    *resolver
	steps       []step
	assignments []assignment
	variables   []string // as NAME=value
	// substitutions are the scripts of $(…) and `…` that are yet to be read, by the mark that holds the place of each.
	substitutions map[string]string
	marks         int
}

func (r *resolver) readSteps() *stepReader {
	c := &r.server.connection
	reader := &stepReader{resolver: r, substitutions: map[string]string{}}
	dir := within(anyProject, r.elsewhere(c.Dir))
	for _, p := range c.Env {
		if !strings.HasPrefix(p.Value, "!") {
			reader.assign(p.Name, r.elsewhere(withoutOwnValue(p)), dir)
		}
	}
	reader.addCommand(r.writtenCommand(), dir, 0)
	return reader
}

// within returns the path that a word stands for in dir.
func within(dir, word string) string {
	if filepath.IsAbs(word) || strings.HasPrefix(word, anyProject) {
		return word
	}
	return dir + "/" + word // Join would clean anyProject/.. away.
}

// withoutOwnValue drops $PATH from PATH=x:$PATH, since the present value is the user's own.
func withoutOwnValue(p pair) string {
	return strings.NewReplacer("${"+p.Name+"}", "", "$"+p.Name, "").Replace(p.Value)
}

func (s *stepReader) assign(name, value, dir string) {
	s.variables = append(s.variables, name+"="+value)
	s.assignments = append(s.assignments, assignment{pair{name, value}, dir})
}

// expand leaves a variable that nothing sets as it is written. A loop may set it.
func (s *stepReader) expand(word string) string {
	expanded := s.resolver.expandElsewhere(word, s.variables, func(ref reference) string { return ref.written })
	return strings.TrimPrefix(expanded, "file://")
}

// addCommand adds a simple command and the scripts in it, and returns the folder that it leaves a shell in.
func (s *stepReader) addCommand(written []string, dir string, depth int) string {
	const deepest = 4 // A variable's value may name the variable again.
	current := step{inScript: depth > 0}
	for _, word := range written {
		name, value, hasValue := strings.Cut(word, "=")
		startsScript := strings.ContainsAny(value, " ;") && len(current.words) > 0 && isInlineFlag(current.words[len(current.words)-1])
		if hasValue && nameLength(name) == len(name) && !startsScript {
			s.assign(name, s.expand(withoutOwnValue(pair{name, value})), dir)
		}
		current.words = append(current.words, s.expand(word))
	}
	current.followOptions(dir)
	s.steps = append(s.steps, current)
	for i, word := range current.words {
		folder := current.dirs[i]
		isFile := exists(s.resolver.placeInProject(within(folder, word))) // A file's name may hold spaces.
		switch {
		case isFile:
		case depth == deepest:
			if strings.Contains(word, " ") {
				s.resolver.refuseForeign("its scripts are nested too deeply to be checked")
			}
		case mayBeScript(written[i]):
			s.addScript(written[i], folder, depth+1)
		case mayBeScript(word):
			s.addScript(word, folder, depth+1)
		}
	}
	return s.dirAfter(current)
}

// dirAfter follows cd. After a cd that fails, a script goes on where it was.
func (s *stepReader) dirAfter(command step) string {
	operands := slices.DeleteFunc(slices.Clone(command.words), isOption)
	at := slices.IndexFunc(operands, func(word string) bool { return word == "cd" || word == "pushd" })
	dir := command.dirs[0]
	if at < 0 || at == len(operands)-1 {
		return dir
	}
	if target := within(dir, operands[at+1]); isFolder(s.resolver.placeInProject(target)) {
		return target
	}
	return dir
}

func (s *stepReader) addScript(script, dir string, depth int) {
	defer func(outer []string) { s.variables = outer }(s.variables) // A script's variables end with it.

	// The innermost go first.
	for substitution().MatchString(script) {
		script = substitution().ReplaceAllStringFunc(script, func(match string) string {
			s.marks++
			mark := fmt.Sprintf("\x01%d\x01", s.marks)
			s.substitutions[mark] = strings.Trim(match, "$()`")
			return mark
		})
	}
	var words []string
	var outerDirs []string // of the subshells that are open
	for _, token := range shellToken().FindAllString(script+";", -1) {
		endsCommand := len(token) == 1 && strings.ContainsAny(token, ";&|()\n")
		if !endsCommand {
			words = append(words, s.substitute(unquoted(token), dir, depth))
			continue
		}
		if len(words) > 0 {
			dir = s.addCommand(words, dir, depth)
		}
		words = nil
		if token == "(" {
			outerDirs = append(outerDirs, dir)
		}
		if last := len(outerDirs) - 1; token == ")" && last >= 0 {
			dir = outerDirs[last]
			outerDirs = outerDirs[:last]
		}
	}
}

// substitute adds the scripts of a word's substitutions, and puts a guess at their output in their place.
func (s *stepReader) substitute(word, dir string, depth int) string {
	return substitutionMark().ReplaceAllStringFunc(word, func(mark string) string {
		script := s.substitutions[mark]
		delete(s.substitutions, mark)
		s.addScript(script, dir, depth)
		words := strings.Fields(script)
		findsInstalled := slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains(strings.Fields("which command brew -g --global GOPATH"), word)
		})
		if findsInstalled {
			return s.resolver.env().Home() + "/" + words[len(words)-1]
		}
		return anyProject // It may well print the project, as $(pwd) does.
	})
}

// followOptions fills in dirs for a step that starts in dir. Only a runner and env are known
// to move: a server's own --dir says nothing about where its other files are.
func (s *step) followOptions(dir string) {
	s.dirs = slices.Repeat([]string{dir}, len(s.words)+1)
	for i := range s.words {
		if name := s.programAt(i); runnerNamed(name) == nil && name != "env" {
			continue
		}
		folder, end := folderOption(s.words[i:], folderOptions)
		if folder == "" {
			continue
		}
		for later := i + end; later < len(s.dirs); later++ {
			s.dirs[later] = within(s.dirs[i], folder)
		}
	}
}

// programAt returns the name of the program that the word at an index may start, or "". Any word
// may follow a wrapper, except the value of a server's own option, as in --language python.
func (s step) programAt(index int) string {
	name := programName(s.words[index])
	if index == 0 {
		return name
	}
	option, isLong := strings.CutPrefix(s.words[index-1], "--")
	takesCommand := slices.ContainsFunc(strings.Fields("cmd command exec stdio run ="), func(part string) bool { return strings.Contains(option, part) })
	belongsToLauncher := slices.Contains(strings.Fields("npx uvx env sudo run exec"), programName(s.lastOperand(index)))
	if isLong && option != "" && !takesCommand && !belongsToLauncher {
		return ""
	}
	return name
}

// lastOperand returns the last word before an index that is no option, or "".
func (s step) lastOperand(index int) string {
	for _, word := range slices.Backward(s.words[:index]) {
		if !isOption(word) {
			return word
		}
	}
	return ""
}

// folderOptions make a runner move to a folder.
const folderOptions = "-C --chdir --directory --prefix --cwd --dir"

// folderOption returns the folder that one of the options names among a runner's own
// arguments, or "", and the index of the word after it.
func folderOption(command []string, options string) (folder string, end int) {
	operands := 0
	for i := 1; i < len(command) && command[i] != "--"; i++ {
		option, value, hasValue := strings.Cut(command[i], "=")
		end = i + 1
		if !hasValue && end < len(command) {
			value = command[end]
			end++
		}
		if value != "" && slices.Contains(strings.Fields(options), option) {
			return value, end
		}
		if !isOption(command[i]) && !isOption(command[i-1]) {
			operands++
		}
		// After the verb and its command, options are the command's. npm takes its own anywhere.
		if operands == 2 && programName(command[0]) != "npm" {
			break
		}
	}
	return "", 0
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// isInlineFlag reports whether a word may be the -c of sh -c or of bash -lc.
func isInlineFlag(word string) bool {
	return isOption(word) && !strings.HasPrefix(word, "--") && strings.HasSuffix(word, "c")
}

// programName returns "python" for /usr/bin/python3.12, and "" for a package or an image, such as @tools/yarn.
func programName(word string) string {
	name := filepath.Base(word)
	if name != word && !filepath.IsAbs(word) {
		return ""
	}
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return strings.TrimRight(name, "0123456789.")
}

func isShellSeparator(c rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"", c) }

func mayBeScript(word string) bool { return strings.ContainsAny(word, " \t\n;&|(<`") }

const wordPattern = `("[^"]*"|'[^']*'|\\.|[^\s;&|()<>"'])+`

var (
	shellWord    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(wordPattern) })
	shellToken   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(wordPattern + `|[;&|()\n]`) })
	substitution = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\\$\\([^()]*\\)|`[^`]*`") })

	substitutionMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x01\d+\x01`) })
	braces           = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}]*\}`) })
	leadingVariable  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{?\w+\}?/`) })
)

func unquoted(word string) string {
	return strings.NewReplacer(`"`, "", "'", "", `\ `, " ").Replace(word)
}
