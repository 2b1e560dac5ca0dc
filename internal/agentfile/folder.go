// Package agentfile finds agent definitions and splits them into front matter
// and instructions.
//
// Front matter keeps the order and the line of each key. A file is understood
// whole or not at all: nothing that it says is ever silently left out. Every
// error is a [problem.Problem].
package agentfile

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A Folder holds one NAME.md for each agent, at any depth. It need not exist. It
// is listed once, at its first use, so take a new Folder to see files come and go.
type Folder struct {
	dir       textfile.File
	filesByID func() (map[string][]string, error)
}

// Global returns the user's folder, in the agent directory.
func Global(dirs pi.Dirs) Folder { return newFolder(dirs.Global("agents")) }

// Project returns the project's folder, whether or not the project is trusted.
func Project(dirs pi.Dirs) Folder { return newFolder(dirs.Local("agents")) }

// ClaudeGlobal returns the user's folder of Claude Code's agents.
func ClaudeGlobal() Folder {
	home, err := os.UserHomeDir()
	if err != nil { // A relative path would be read from the project, as if it were the user's.
		return Folder{filesByID: func() (map[string][]string, error) { return map[string][]string{}, nil }}
	}
	return newFolder(textfile.File{Path: filepath.Join(home, ".claude", "agents")})
}

// ClaudeProject returns the project's folder of Claude Code's agents, whether or not the project is trusted.
func ClaudeProject(dirs pi.Dirs) Folder {
	return newFolder(textfile.File{Path: filepath.Join(dirs.Project, ".claude", "agents"), Project: dirs.Project})
}

// ClaudeHint says how to have Claude Code's agents read. It is nil if there are none.
func ClaudeHint(dirs pi.Dirs) *problem.Problem {
	for _, folder := range []Folder{ClaudeGlobal(), ClaudeProject(dirs)} {
		if ids, _ := folder.IDs(); len(ids) > 0 {
			return &problem.Problem{
				File: folder.Path(), Message: "has Claude Code's agents, which Pi does not read",
				Next: "to use them, run `extension-settings subagents set --global claudeAgents true`",
			}
		}
	}
	return nil
}

func newFolder(dir textfile.File) Folder {
	return Folder{dir, sync.OnceValues(func() (map[string][]string, error) { return list(dir) })}
}

// Path returns the folder's path.
func (f Folder) Path() string { return f.dir.Path }

// ID returns the id of the agent that name, in any case, refers to.
func ID(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// IDs returns the ids of the agents that the folder defines, sorted.
func (f Folder) IDs() ([]string, error) {
	files, err := f.filesByID()
	return slices.Sorted(maps.Keys(files)), err
}

// Find returns the file of the named agent, whatever the case of either name.
// Two such files are an error, since neither can be said to count.
func (f Folder) Find(name string) (file textfile.File, found bool, err error) {
	files, err := f.filesByID()
	names := files[ID(name)]
	if err != nil || len(names) == 0 {
		return textfile.File{}, false, err
	}
	file = textfile.File{Path: filepath.Join(f.dir.Path, names[0]), Project: f.dir.Project}
	if len(names) > 1 {
		err = problem.Problem{File: file.Path, Message: names[1] + " also defines the agent", Next: "keep one of them"}
	}
	return file, true, err
}

// Read returns the definition of the named agent. One that the folder lacks is
// no error: its Path is empty.
func (f Folder) Read(name string) (Definition, error) {
	file, found, err := f.Find(name)
	if !found || err != nil {
		return Definition{Path: file.Path}, err
	}
	text, err := file.Read()
	if err != nil {
		return Definition{Path: file.Path}, err
	}
	return Parse(text)
}

// mostFolders bounds the search, since a link can lead to a whole disk.
const mostFolders = 1000

// list returns the definitions by id, as paths from root. It goes down level by
// level, and a file hides those of its name at greater depths, such as old copies.
func list(root textfile.File) (map[string][]string, error) {
	files := map[string][]string{}
	visited := map[string]bool{}
	for level := []string{""}; len(level) > 0; {
		found := map[string][]string{}
		var next []string
		for _, folder := range level {
			if folder != "" {
				visited[paths.Resolve(root.Path)] = true
				target := paths.Resolve(filepath.Join(root.Path, folder))
				if visited[target] || len(visited) > mostFolders {
					continue
				}
				visited[target] = true
			}
			subfolders, err := listOne(root, folder, found)
			if err != nil {
				return nil, err
			}
			next = append(next, subfolders...)
		}
		maps.Copy(found, files)
		files = found
		level = next
	}
	if len(visited) > mostFolders {
		return nil, problem.Problem{File: root.Path, Message: "has more than 1000 subfolders", Next: "move those that hold no agents elsewhere"}
	}
	return files, nil
}

// listOne adds one folder's definitions to found, and returns its subfolders.
func listOne(root textfile.File, folder string, found map[string][]string) (subfolders []string, err error) {
	dir := filepath.Join(root.Path, folder)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, problem.Problem{File: dir, Message: "cannot be listed: " + errors.Unwrap(err).Error(), Next: "check the folder and its permissions"}
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		file := textfile.File{Path: filepath.Join(root.Path, name), Project: root.Project}
		id, isMarkdown := strings.CutSuffix(ID(entry.Name()), ".md")
		switch {
		case strings.HasPrefix(entry.Name(), "."): // such as .git, editors' locks and macOS's "._" companions
		case id == "readme", id == "node_modules":
		case isMarkdown && (folder == "" || !isNote(file)):
			found[id] = append(found[id], name)
		case !isMarkdown && isFolder(file.Path):
			subfolders = append(subfolders, name)
		}
	}
	return subfolders, nil
}

// isNote reports whether a file has no front matter. Subfolders often hold an agent's reference notes.
func isNote(file textfile.File) bool {
	text, err := file.Read()
	if err != nil {
		return false
	}
	definition, err := Parse(text)
	return err == nil && definition.Front.Kind == Missing
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
