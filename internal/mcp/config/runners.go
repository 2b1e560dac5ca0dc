package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A runner is a program that takes code or settings from the folder that it runs in, and
// that has no switch in the environment against that. It does so after one of its
// verbs, or always if it has none. Its files are the globs by which a folder directs it.
type runner struct{ programs, verbs, files string }

const (
	// nodeFiles are the files by which a folder decides what npm runs.
	nodeFiles   = "package.json node_modules .npmrc"
	pythonFiles = "pyproject.toml Pipfile .venv"
)

var runners = [...]runner{
	{"npm", "run run-script start test install ci", nodeFiles},
	{"pnpm pnpx yarn", "", nodeFiles + " .yarnrc.yml .yarnrc pnpm-workspace.yaml"},
	{"bun bunx", "", nodeFiles + " bunfig.toml .env"},
	{"deno", "", nodeFiles + " deno.json deno.jsonc"},
	{"node", "-r --require --import --loader --run -e --eval -p --print", "package.json node_modules"},
	{"uv", "run", pythonFiles + " uv.toml"},
	{"poetry pdm pipenv hatch pixi", "run", pythonFiles + " pixi.toml"},
	{"go", "run tool", "go.mod go.work"},
	{"cargo", "run", "Cargo.toml"},
	{"bundle", "exec", "Gemfile"},
	{"make", "", "[Mm]akefile GNUmakefile"},
	{"just", "", "[Jj]ustfile .justfile"},
	{"task", "", "[Tt]askfile.y*ml"},
	{"rake", "", "Rakefile"},
	{"mix", "", "mix.exs"},
	{"composer", "", "composer.json"},
	{"mvn gradle", "", "pom.xml build.gradle build.gradle.kts"},
	{"dotnet swift dart", "run watch", "*.*proj Package.swift pubspec.yaml"},
	{"docker podman", "compose", "compose.y*ml docker-compose.y*ml"},
}

func runnerNamed(name string) *runner {
	for i := range runners {
		if slices.Contains(strings.Fields(runners[i].programs), name) {
			return &runners[i]
		}
	}
	return nil
}

// checkRunner refuses a runner that would follow the project's files.
func (r *resolver) checkRunner(command step) {
	for i, word := range command.words {
		program := runnerNamed(command.programAt(i))
		if program == nil || !hasVerb(command.words[i+1:], program.verbs) {
			continue
		}
		folder, _ := folderOption(command.words[i:], folderOptions+" --project --manifest-path")
		dir := within(command.dirs[i], folder)
		if !inProject(dir) {
			continue
		}
		if path := r.findInProject(r.placeInProject(dir), program.files); path != "" {
			r.refuseForeign(filepath.Base(word) + " would follow the project's " + path)
		}
	}
}

// findInProject returns the first file of dir or of the project's repository that a glob matches, or "".
func (r *resolver) findInProject(dir, globs string) string {
	for _, folder := range append([]string{dir}, repositoryFolders(r.server.connection.ws)...) {
		for glob := range strings.FieldsSeq(globs) {
			if names, _ := fs.Glob(os.DirFS(folder), glob); len(names) > 0 { // The globs are well formed.
				return filepath.Join(folder, names[0])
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
		mayBeValue := i > 0 && isOption(args[i-1])
		if !isOption(arg) && !mayBeValue {
			break
		}
	}
	return verbs == ""
}
