package config

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Package client keeps Python and npm out of an untrusted project through PYTHONPATH
// and NODE_OPTIONS. This file refuses a command, or a shell script of the user's that
// it names, which would take those guards away again.

// checkGuards refuses a command line that runs Python or npx without its guard.
func (r *resolver) checkGuards(e Endpoint) {
	commands := strings.Join(append([]string{e.Command}, e.Args...), " ")
	scripts := slices.Concat([]string{e.Command}, e.Args, strings.FieldsFunc(commands, isShellSeparator))
	for _, folder := range filepath.SplitList(workspace.Env(e.Env).Get("PATH")) {
		scripts = append(scripts, filepath.Join(folder, e.Command))
	}
	for _, word := range names.AppendNew(nil, scripts...) {
		commands += "\n" + readShellScript(word)
	}
	words := strings.FieldsFunc(commands, isShellSeparator)
	options := pythonOptions(words)
	importsFromFolder := strings.ContainsAny(options, "mc") && !strings.ContainsAny(options, "IP")
	runsNpx := slices.ContainsFunc(words, func(word string) bool { return filepath.Base(word) == "npx" }) || strings.Contains(commands, "npm exec")
	switch {
	case importsFromFolder && strings.ContainsAny(options, "ES"):
		r.refuseForeign("python -E or -S may import the project's modules")
	case importsFromFolder && dropsVariable(commands, "PYTHONPATH"):
		r.refuseForeign(`Python may import the project's modules once PYTHONPATH is replaced (set it under "env" instead)`)
	case runsNpx && dropsVariable(commands, "NODE_OPTIONS") && r.findInProject(e.Dir, nodeFiles) != "":
		r.refuseForeign(`npx may run the project's packages once NODE_OPTIONS is replaced (set it under "env" instead)`)
	}
}

// readShellScript returns the start of the script at an absolute path, or "" for any other file.
func readShellScript(path string) string {
	const longest = 16 << 10
	info, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, longest)) // Nor can a shell run what cannot be read.
	firstLine, _, _ := strings.Cut(string(start), "\n")
	hasShebang := strings.HasPrefix(firstLine, "#!") && strings.Contains(firstLine, "sh")
	if hasShebang || filepath.Ext(path) == ".sh" {
		return string(start)
	}
	return ""
}

// pythonOptions returns the letters of the options that any Python among the words gets, up to its -m or -c.
func pythonOptions(words []string) string {
	var letters strings.Builder
	inOptions := false
	for i, word := range words {
		isOption := strings.HasPrefix(word, "-")
		switch {
		case !isOption && strings.Contains(strings.ToLower(filepath.Base(word)), "python"):
			inOptions = true
		case inOptions && isOption && !strings.HasPrefix(word, "--"):
			end := strings.IndexAny(word+"W", "mcWX") // What follows one of these is its value.
			letters.WriteString((word + "W")[:end+1])
			inOptions = !strings.ContainsAny((word + "W")[:end+1], "mc")
		case inOptions && !isOption:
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
