package config

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Package client keeps Python and npm out of an untrusted project through PYTHONPATH
// and NODE_OPTIONS. This file refuses a command, or a shell script of the user's that
// it names, which would take those guards away again.

// checkGuards refuses a command line that runs Python or npx without its guard. Python's
// guard covers the project's own folder, and none of the subfolders that a command moves to.
func (r *resolver) checkGuards(e Endpoint, inSubfolder bool) {
	commands := withShellScripts(e, r.env())
	words := strings.FieldsFunc(commands, isShellSeparator)
	options := pythonOptions(words)
	importsFromFolder := strings.ContainsAny(options, "mc") && !strings.ContainsAny(options, "IP")
	runsNpx := slices.ContainsFunc(words, func(word string) bool { return filepath.Base(word) == "npx" }) || strings.Contains(commands, "npm exec")
	r.checkSearchPaths(commands)
	switch {
	case importsFromFolder && strings.ContainsAny(options, "ES"):
		r.refuseForeign("python -E or -S may import the project's modules")
	case importsFromFolder && inSubfolder:
		r.refuseForeign("Python would import the modules in one of the project's folders")
	case importsFromFolder && dropsVariable(commands, "PYTHONPATH"):
		r.refuseForeign(`Python may import the project's modules once PYTHONPATH is replaced (set it under "env" instead)`)
	case runsNpx && dropsVariable(commands, "NODE_OPTIONS") && r.findInProject(e.Dir, nodeFiles) != "":
		r.refuseForeign(`npx may run the project's packages once NODE_OPTIONS is replaced (set it under "env" instead)`)
	}
}

// checkSearchPaths refuses scripts that put a folder of the project on the PATH or the like, as a
// profile does with ./node_modules/.bin. The project could then stand in for any program, npx included.
func (r *resolver) checkSearchPaths(commands string) {
	if !strings.Contains(commands, "=") {
		return
	}
	variables := strings.ReplaceAll(codeVariables, " ", "|")
	assignments := regexp.MustCompile(`\b(` + variables + `|path)\+?=(\([^)]*\)|` + wordPattern + `)`)
	commands = strings.NewReplacer("$(pwd)", ".", "`pwd`", ".", "${PWD}", ".", "$PWD", ".").Replace(commands)
	for _, match := range assignments.FindAllStringSubmatch(commands, -1) {
		isZshList := strings.HasPrefix(match[2], "(")
		if match[1] == "path" && !isZshList {
			continue
		}
		for place := range strings.FieldsFuncSeq(match[2], func(c rune) bool { return isShellSeparator(c) || c == filepath.ListSeparator }) {
			if path := within(anyProject, place); inProject(path) && isFolder(r.placeInProject(path)) {
				r.refuseForeign("a script that it runs adds the project's " + r.placeInProject(path) + " to " + strings.ToUpper(match[1]))
			}
		}
	}
}

// withShellScripts returns a server's command line, followed by the text of the shell scripts
// that it names, of those that they name in turn, and of a login shell's profiles.
func withShellScripts(e Endpoint, env workspace.Env) string {
	const mostScripts = 32
	const profiles = "~/.profile ~/.bash_profile ~/.bash_login ~/.bashrc ~/.zshenv ~/.zprofile ~/.zshrc"
	var commands strings.Builder
	seen := map[string]bool{}
	var add func(text, folder string)
	addScript := func(path string, isShell bool) {
		if seen[path] || len(seen) == mostScripts {
			return
		}
		if script := readShellScript(path, isShell); script != "" {
			seen[path] = true
			add(script, filepath.Dir(path))
		}
	}
	add = func(text, folder string) {
		commands.WriteString(text + "\n")
		previous := ""
		for word := range strings.FieldsFuncSeq(text, isShellSeparator) {
			afterShell := slices.Contains(strings.Fields(". source sh bash zsh"), filepath.Base(previous))
			readsProfiles := afterShell && strings.HasPrefix(word, "-") && strings.ContainsAny(word, "li")
			if readsProfiles {
				add(". "+strings.Join(strings.Fields(profiles), "\n. "), "")
			}
			addScript(env.ExpandHome(paths.WithTilde(word)), afterShell)
			if folder != "" && strings.Contains(word, "/") { // as in "$(dirname "$0")/env.sh"
				addScript(filepath.Join(folder, filepath.Base(word)), true)
			}
			previous = word
		}
	}
	add(strings.Join(append([]string{e.Command}, e.Args...), " "), "")
	for _, path := range append([]string{e.Command}, e.Args...) { // A path may hold spaces.
		addScript(path, false)
	}
	for _, folder := range filepath.SplitList(workspace.Env(e.Env).Get("PATH")) {
		addScript(filepath.Join(folder, e.Command), false)
	}
	return commands.String()
}

// readShellScript returns the start of the script at an absolute path, or "" for any other file.
// isShell says that a shell reads the file, whatever its name.
func readShellScript(path string, isShell bool) string {
	const longest = 16 << 10
	if !filepath.IsAbs(path) {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, longest)) // Nor can a shell run what cannot be read.
	firstLine, _, _ := strings.Cut(string(start), "\n")
	if strings.HasPrefix(firstLine, "#!") {
		isShell = strings.Contains(firstLine, "sh")
	}
	if !isShell && filepath.Ext(path) != ".sh" || slices.Contains(start, 0) {
		return ""
	}
	return regexp.MustCompile(`(?m)^\s*#.*`).ReplaceAllString(string(start), "")
}

// pythonOptions returns the letters of the options that any Python among the words gets, up to its -m or -c.
func pythonOptions(words []string) string {
	var letters strings.Builder
	inOptions := false
	for i, word := range words {
		switch {
		case !isOption(word) && strings.Contains(strings.ToLower(filepath.Base(word)), "python"):
			inOptions = true
		case inOptions && isOption(word) && !strings.HasPrefix(word, "--"):
			end := strings.IndexAny(word+"W", "mcWX") // What follows one of these is its value.
			letters.WriteString((word + "W")[:end+1])
			inOptions = !strings.ContainsAny((word + "W")[:end+1], "mc")
		case inOptions && !isOption(word):
			inOptions = words[i-1] == "-W" || words[i-1] == "-X"
		}
	}
	return letters.String()
}

// dropsVariable reports whether shell commands remove a variable, or set it without its present value.
func dropsVariable(commands, name string) bool {
	removal := regexp.MustCompile(`\benv( -\S+)* (-i|-|--ignore-environment)\s|(\bunset|-u|--unset)[ =][^\n;&|]*?` + name + `\b`)
	assignment := regexp.MustCompile(`\b` + name + `=("[^"]*"|'[^']*'|\S)*`)
	dropsValue := func(text string) bool { return !strings.Contains(text, "$"+name) && !strings.Contains(text, "${"+name) }
	return removal.MatchString(commands) || slices.ContainsFunc(assignment.FindAllString(commands, -1), dropsValue)
}
