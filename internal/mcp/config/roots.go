package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"
)

// roots returns what "roots" says, or else the project. A server whose
// arguments name folders, in its entry or in a script, gets none: many prefer roots to their
// arguments, and would serve the project in place of the folders that the user chose.
func (r *resolver) roots(e Endpoint, inScripts scriptFolders) []string {
	c := &r.server.connection
	if c.Roots == nil && (len(inScripts.passedOn) > 0 || len(r.foldersIn(e)) > 0) {
		return nil
	}
	if c.Roots == nil {
		return []string{c.ws.Project}
	}
	var roots []string
	for _, root := range *c.Roots {
		roots = append(roots, fromFolder(c.ws.Project, r.required(r.env().ExpandHome(root), `"roots"`)))
	}
	return roots
}

// foldersIn returns the folders that a program's arguments name, also after
// --flag= and within a shell's command line. An absolute path counts even if it
// is missing: it may be a container's, or a disk that is not mounted.
func (r *resolver) foldersIn(e Endpoint) []string {
	var folders []string
	for _, arg := range e.Args {
		for _, word := range names.AppendNew([]string{arg}, strings.Fields(arg)...) {
			word = r.env().ExpandHome(strings.Trim(word[strings.IndexByte(word, '=')+1:], `"'`))
			path := fromFolder(e.Dir, word)
			info, err := os.Stat(path)
			if word != "" && (err == nil && info.IsDir() || err != nil && filepath.IsAbs(word)) {
				folders = append(folders, path)
			}
		}
	}
	return folders
}

// scriptFolders are the existing folders that the shell scripts which start a server name in full.
type scriptFolders struct {
	all []string
	// passedOn are the arguments of a script's exec or last command. A version manager's
	// shim names folders too, but only in its variables.
	passedOn []string
}

func (r *resolver) foldersInScripts(e Endpoint) scriptFolders {
	var found scriptFolders
	if e.Command == "" {
		return found
	}
	text := strings.ReplaceAll(withShellScripts(e, r.env()), "\\\n", " ")
	text = substitution().ReplaceAllLiteralString(text, ".") // The rest of $(pwd)/bin is not /bin.
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines[1:] { // The first is the entry's own command line.
		startsServer := strings.HasPrefix(strings.TrimSpace(line), "exec ") || i == len(lines)-2
		for _, word := range shellWord().FindAllString(line, -1) {
			word = unquoted(word)
			path := r.env().ExpandHome(paths.WithTilde(word[strings.IndexByte(word, '=')+1:]))
			if !filepath.IsAbs(path) || !isFolder(path) {
				continue
			}
			found.all = append(found.all, path)
			isAssignment := strings.Contains(word, "=") && !strings.HasPrefix(word, "-")
			if startsServer && !isAssignment {
				found.passedOn = append(found.passedOn, path)
			}
		}
	}
	return found
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Folders returns the folders from which the server may take a relative path: its working
// folder, its roots, and the folders that its arguments and its scripts name. It runs nothing.
func (s *Server) Folders() []string {
	r := resolver{server: s}
	var e Endpoint
	if s.Transport == Stdio { // A decision needs neither the environment nor the secrets, which would take most of its time.
		e.Args = r.arguments(r.writtenCommand())
		e.Dir = r.dir()
	}
	inScripts := s.scriptFolders()
	return names.AppendNew(nil, slices.Concat([]string{e.Dir}, r.roots(e, inScripts), r.foldersIn(e), inScripts.all)...)
}

func (s *Server) readScriptFolders() scriptFolders {
	r := resolver{server: s}
	return r.foldersInScripts(r.endpoint())
}
