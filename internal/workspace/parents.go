package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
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

// MainCheckout returns the checkout of which the project's repository is a git worktree, or "".
func (w *Workspace) MainCheckout() string {
	root := w.Project
	for _, parent := range w.Parents() {
		if parent.InRepository {
			root = parent.Project
		}
	}
	pointer, _ := textfile.File{Path: filepath.Join(root, ".git")}.Read() // In a main checkout it is a folder.
	gitDir := strings.TrimPrefix(strings.TrimSpace(pointer.Content), "gitdir: ")
	main, _, isWorktree := strings.Cut(filepath.ToSlash(gitDir), "/.git/worktrees/")
	switch {
	case !isWorktree:
		return ""
	case filepath.IsAbs(main):
		return filepath.Clean(main)
	}
	return filepath.Join(root, main)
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
