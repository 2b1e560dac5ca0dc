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

func newFolder(dir textfile.File) Folder {
	return Folder{dir, sync.OnceValues(func() (map[string][]string, error) { return list(dir.Path) })}
}

// Path returns the folder's path.
func (f Folder) Path() string { return f.dir.Path }

// ID returns the id of the agent that name, in any case, refers to.
func ID(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// IDs returns the ids of the agents that the folder defines, sorted.
func (f Folder) IDs() ([]string, error) {
	files, err := f.filesByID()
	isUndefined := func(id string) bool { return len(f.definitions(files[id])) == 0 }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), isUndefined), err
}

// Find returns the file of the named agent, ignoring case. A file hides deeper files of
// the same name, such as old copies. Two files at the same depth are an error, because
// neither has priority.
func (f Folder) Find(name string) (file textfile.File, found bool, err error) {
	files, err := f.filesByID()
	names := f.definitions(files[ID(name)])
	if err != nil || len(names) == 0 {
		return textfile.File{}, false, err
	}
	file = f.file(names[0])
	if len(names) > 1 && depth(names[1]) == depth(names[0]) {
		err = problem.Problem{File: file.Path, Message: names[1] + " also defines the agent", Next: "keep one of them"}
	}
	return file, true, err
}

func (f Folder) file(name string) textfile.File {
	return textfile.File{Path: filepath.Join(f.dir.Path, name), Project: f.dir.Project}
}

func depth(name string) int { return strings.Count(name, string(filepath.Separator)) }

// definitions leaves out the files in subfolders that have no front matter, which are an agent's reference notes.
func (f Folder) definitions(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if depth(name) == 0 {
			return false
		}
		definition, err := read(f.file(name))
		return err == nil && definition.Front.Kind == Missing
	})
}

// Read returns the definition of the named agent. One that the folder lacks is
// no error: its Path is empty.
func (f Folder) Read(name string) (Definition, error) {
	file, found, err := f.Find(name)
	if !found || err != nil {
		return Definition{Path: file.Path}, err
	}
	return read(file)
}

func read(file textfile.File) (Definition, error) {
	text, err := file.Read()
	if err != nil {
		return Definition{Path: file.Path}, err
	}
	return Parse(text)
}

// mostFolders bounds the search, since a link can lead to a whole disk.
const mostFolders = 1000

// list returns the Markdown files by id, as paths from root, the nearest first.
func list(root string) (map[string][]string, error) {
	files := map[string][]string{}
	queue, err := listOne(root, "", files)
	if len(queue) == 0 {
		return files, err
	}
	visited := map[string]bool{paths.Resolve(root): true}
	for i := 0; i < len(queue); i++ {
		target := paths.Resolve(filepath.Join(root, queue[i]))
		if visited[target] {
			continue
		}
		if len(visited) > mostFolders {
			return nil, problem.Problem{
				File:    root,
				Message: "has more than 1000 subfolders",
				Next:    "move the folders that hold no agents elsewhere",
			}
		}
		visited[target] = true
		subfolders, err := listOne(root, queue[i], files)
		if err != nil {
			return nil, err
		}
		queue = append(queue, subfolders...)
	}
	return files, nil
}

// listOne adds one folder's Markdown files to files, and returns its subfolders.
func listOne(root, folder string, files map[string][]string) (subfolders []string, err error) {
	dir := filepath.Join(root, folder)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, problem.Problem{
			File:    dir,
			Message: "cannot be listed: " + errors.Unwrap(err).Error(),
			Next:    "check the folder and its permissions",
		}
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		id, isMarkdown := strings.CutSuffix(ID(entry.Name()), ".md")
		switch {
		case strings.HasPrefix(entry.Name(), "."): // such as .git, editors' locks and macOS's "._" companions
		case id == "readme", id == "node_modules":
		case isMarkdown:
			files[id] = append(files[id], name)
		case isFolder(filepath.Join(root, name)):
			subfolders = append(subfolders, name)
		}
	}
	return subfolders, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
