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

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A Folder holds one NAME.md for each agent. It need not exist. It is listed
// once, at its first use, so take a new one to see files come and go.
type Folder struct {
	dir       textfile.File
	filesByID func() (map[string][]string, error)
}

// Global returns the user's folder, in the agent directory.
func Global(dirs pi.Dirs) Folder { return newFolder(dirs.Global("agents")) }

// Project returns the project's folder, whether or not the project is trusted.
func Project(dirs pi.Dirs) Folder { return newFolder(dirs.Local("agents")) }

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
		err = problem.Problem{File: file.Path, Message: names[1] + " beside it defines the same agent", Next: "keep one of them"}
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

func list(dir string) (map[string][]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, problem.Problem{File: dir, Message: "cannot be listed: " + errors.Unwrap(err).Error(), Next: "check the folder and its permissions"}
	}
	files := make(map[string][]string, len(entries))
	for _, entry := range entries {
		// Hidden files are editors' locks and macOS's "._" companions.
		id, isMarkdown := strings.CutSuffix(ID(entry.Name()), ".md")
		if isMarkdown && !strings.HasPrefix(entry.Name(), ".") {
			files[id] = append(files[id], entry.Name())
		}
	}
	return files, nil
}
