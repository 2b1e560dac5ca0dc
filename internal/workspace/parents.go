package workspace

import (
	"os"
	"path/filepath"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// A Parent is a folder above the project.
type Parent struct {
	pi.Dirs
	// InRepository says that the folder is part of the project's git repository.
	InRepository bool
}

// Parents returns the folders above the project, the nearest first. The list
// ends at the home directory, which never counts as part of the project's repository.
func (w *Workspace) Parents() []Parent { return w.parents() }

func (w *Workspace) findParents() []Parent {
	var parents []Parent
	home := w.Env.Home()
	isHome := func(folder string) bool { return home != "" && paths.Same(folder, home) }
	foundRoot := isRepositoryRoot(w.Project)
	// The real path, since a link to a subfolder must not hide the repository around it.
	for folder := paths.Resolve(w.Project); !isHome(folder) && folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
		if isHome(folder) {
			return append(parents, Parent{Dirs: pi.Dirs{Agent: w.Agent, Project: home}})
		}
		parents = append(parents, Parent{Dirs: pi.Dirs{Agent: w.Agent, Project: folder}})
		if !foundRoot && isRepositoryRoot(folder) {
			foundRoot = true
			for i := range parents {
				parents[i].InRepository = true
			}
		}
	}
	return parents
}

func isRepositoryRoot(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// At returns the workspace with another folder as its project.
func (w *Workspace) At(folder string, approval pi.Approval) *Workspace {
	moved := In(pi.Dirs{Agent: w.Agent, Project: folder}, approval)
	moved.MCPConfig = w.MCPConfig
	moved.Env = w.Env
	return moved
}

// Foreign reports whether the project's files may be a stranger's: it is not
// trusted, and it is not the home directory or a folder above it.
func (w *Workspace) Foreign() bool {
	if w.Trusted() {
		return false
	}
	home := w.Env.Home()
	_, holdsHome := paths.Below(w.Project, home)
	return home == "" || !holdsHome
}
