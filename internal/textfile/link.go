package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/extensionsettings/extension-settings/internal/paths"
)

// maxLinks is how many dangling links resolve follows, as Linux does.
const maxLinks = 40

// target returns the path that holds, or will hold, the file's bytes.
func (f File) target() (string, error) {
	target, err := Resolve(f.Path)
	if err != nil {
		return "", f.failed("cannot be reached", err)
	}
	if f.Project != "" && filepath.Base(target) != filepath.Base(f.Path) && !f.inProject(target) {
		return "", f.problem("is a link that leaves the project for a file of another name, "+target, "remove the link")
	}
	return target, nil
}

// writeTarget is target for a write.
func (f File) writeTarget() (string, error) {
	target, err := f.target()
	if err == nil && f.Project != "" && !f.Trusted && !f.inProject(target) {
		return "", f.problem("is a link to "+target+", outside a project that is not trusted", "remove the link, or trust the project with /trust in Pi")
	}
	return target, err
}

// RealPath returns the path to show for a file that was written: its own, or
// the one that a project's link to the outside leads to.
func (f File) RealPath() string {
	if target, err := f.target(); err == nil && f.Project != "" && !f.inProject(target) {
		return target
	}
	return f.Path
}

func (f File) inProject(target string) bool {
	_, inside := paths.Below(f.Project, target)
	return inside
}

// CheckMissing returns a problem if a file is missing only because a link on its way is
// broken, as when a folder of dotfiles has moved. Whatever the file restricted must not lapse.
func CheckMissing(path string) error {
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(at); err == nil {
			break
		}
		if target, err := os.Readlink(at); err == nil {
			return File{Path: at}.problem("is a link to "+target+", which does not exist", "put that back, or remove the link")
		}
	}
	return nil
}

// Resolve is [filepath.EvalSymlinks] for a path whose end may not exist yet.
func Resolve(path string) (string, error) { return resolve(path, maxLinks) }

func resolve(path string, linksLeft int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return resolved, err
	}
	folder, err := resolve(filepath.Dir(path), linksLeft)
	if err != nil {
		return "", err
	}
	path = filepath.Join(folder, filepath.Base(path))
	link, err := os.Readlink(path)
	if err != nil {
		return path, nil //nolint:nilerr // What is no link is the missing end itself.
	}
	if linksLeft == 0 {
		return "", syscall.ELOOP
	}
	if !filepath.IsAbs(link) {
		link = filepath.Join(folder, link)
	}
	return resolve(link, linksLeft-1)
}
