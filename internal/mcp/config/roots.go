package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// roots returns what "roots" says, or else the project. A server whose
// arguments name folders gets none: many prefer roots to their arguments, and
// would serve the project in place of the folders that the user chose.
func (r *resolver) roots(e Endpoint) []string {
	c := &r.server.connection
	if c.Roots == nil && len(r.foldersIn(e)) > 0 {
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

// Folders returns the folders from which the server may take a relative path: its
// working folder, its roots, and the folders that its arguments name. It runs nothing.
func (s *Server) Folders() []string {
	r := resolver{server: s}
	e := r.endpoint()
	return names.AppendNew(nil, slices.Concat([]string{e.Dir}, e.Roots, r.foldersIn(e))...)
}
