package checkout

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/paths"
)

// Files are copied from the disk, and not checked out. So the subagent sees what
// the user sees, whatever filters, sparse patterns and index flags the repository has.

// A repository is the user's checkout, or a submodule or repository inside it.
type repository struct {
	folder string // from the top of the checkout
	// clean has the files that git knows to be as in HEAD.
	clean map[string]bool
	// objects has the id of each tracked file in the index.
	objects map[string]string
	dirty   bool
}

// An inventory lists what a worktree gets.
type inventory struct {
	root string
	// own is the store's folder, which is not copied into itself.
	own          string
	repositories []repository // each before the repositories inside it
	files        []string
	folders      []string        // of submodules that are not initialized
	ignored      map[string]bool // files, and folders in place of all that they hold
}

func (w *Worktree) newInventory() *inventory {
	return &inventory{root: w.Root, own: w.ownFolder(), ignored: map[string]bool{}}
}

func (v *inventory) ignores(name string) bool {
	return name != "." && (v.ignored[name] || v.ignores(path.Dir(name)))
}

// isCommitted reports whether git can give the file back as it is. A file can be clean
// and still hold more than its object, as a notebook does whose outputs a filter takes out.
func (v *inventory) isCommitted(name string) bool {
	f, err := readFile(filepath.Join(v.root, name))
	return err == nil && f.data != nil && slices.ContainsFunc(v.repositories, func(r repository) bool {
		return r.clean[r.nameOf(name)] && isObject(r.objects[r.nameOf(name)], f.data)
	})
}

// isObject reports whether id is the name that git gives to content.
func isObject(id string, content []byte) bool {
	hash := sha1.New()
	if len(id) == 2*sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00%s", len(content), content)
	return hex.EncodeToString(hash.Sum(nil)) == id
}

// nameOf returns the repository's own name for a file of the checkout, or "" for a file outside it.
func (r repository) nameOf(name string) string {
	inner, isInside := strings.CutPrefix(name, r.folder+"/")
	if isInside || r.folder == "." {
		return inner
	}
	return ""
}

// ownFolder names the store from the top of the checkout, which may be the home folder.
// For a store outside it, the name is absolute and so matches no file.
func (w *Worktree) ownFolder() string {
	name, _ := Relative(w.Root, w.store.Dir)
	return name
}

// addRepository adds the tracked and untracked files of the repository in folder.
func (v *inventory) addRepository(folder string) error {
	g := git{dir: filepath.Join(v.root, folder)}
	var status []string
	var statusErr error
	var running sync.WaitGroup
	running.Go(func() {
		status, statusErr = g.list("status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
	})
	tracked, err := g.list("ls-files", "-z", "-v", "--stage")
	running.Wait()
	err = errors.Join(err, statusErr)
	if err != nil {
		return err
	}

	r := repository{folder: folder, clean: make(map[string]bool, len(tracked)), objects: make(map[string]string, len(tracked))}
	var inner []string
	for _, line := range tracked { // "FLAG MODE OBJECT STAGE\tNAME"
		details, name, _ := strings.Cut(line, "\t")
		r.clean[name] = details[0] == 'H' // Git does not look at a file with any other flag.
		r.dirty = r.dirty || !r.clean[name]
		r.objects[name] = details[len("H 100644 ") : len(details)-len(" 0")]
		if strings.HasPrefix(details[len("H "):], "160000") {
			inner = append(inner, path.Join(folder, name))
		} else {
			v.files = append(v.files, path.Join(folder, name))
		}
	}
	for _, line := range status {
		name := line[len("XY "):]
		full := path.Join(folder, name)
		if strings.HasPrefix(line, "!!") {
			v.ignored[full] = true
			continue
		}
		r.dirty = true
		delete(r.clean, name)
		switch {
		case isWithin(full, v.own):
		case strings.HasSuffix(name, "/"):
			inner = append(inner, full)
		default:
			v.files = append(v.files, full)
		}
	}
	v.repositories = append(v.repositories, r)
	slices.Sort(inner)
	for _, name := range slices.Compact(inner) {
		err = errors.Join(err, v.addInner(name))
	}
	return err
}

func (v *inventory) addInner(folder string) error {
	path := filepath.Join(v.root, folder)
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return nil //nolint:nilerr // The user has removed the submodule, so there is nothing to copy.
	}
	if isRepository(path) {
		return v.addRepository(folder)
	}
	v.folders = append(v.folders, folder)
	return nil
}

// included returns the ignored files that a worktree gets all the same: the project's .pi, from which
// extensions read their rules, the hooks that a tool such as husky makes, and what .worktreeinclude names.
func (w *Worktree) included() ([]string, error) {
	ignored := []string{"ls-files", "-z", "--full-name", "--others", "--ignored"}
	names, err := git{dir: w.Project}.list(append(ignored, "--exclude-standard", "--",
		".pi", ":!.pi/npm", ":!.pi/git", ":!.pi/sessions", ":!*/node_modules/*")...)
	root := git{dir: w.Root}
	hooks, _ := root.line("config", "--local", "core.hooksPath") // It fails if that is not set.
	if filepath.IsLocal(hooks) {
		more, listErr := root.list(append(ignored, "--exclude-standard", "--", ":(literal)"+hooks)...)
		names = append(names, more...)
		err = errors.Join(err, listErr)
	}
	if list := filepath.Join(w.Root, ".worktreeinclude"); exists(list) {
		more, listErr := root.list(append(ignored, "--exclude-from="+list)...)
		names = append(names, more...)
		err = errors.Join(err, listErr)
	}
	return names, err
}

// fill copies the files into the empty worktree, and saves its baseline.
func (w *Worktree) fill() error {
	v := w.newInventory()
	err := v.addRepository(".")
	if err != nil {
		return err
	}
	b, err := newBaseline(w.recordDir())
	if err != nil {
		return err
	}
	defer b.close()
	slices.Sort(v.files)
	err = w.copyFiles(b, slices.Compact(v.files))
	for _, folder := range v.folders {
		err = errors.Join(err, os.MkdirAll(filepath.Join(w.Path, folder), 0o777))
	}
	if err != nil {
		return err
	}
	err = w.copyIncluded(b)
	if err != nil {
		return err
	}
	w.Nested = map[string]string{}
	included := slices.DeleteFunc(slices.Collect(maps.Keys(b.entries)), func(name string) bool { return !v.ignores(name) })
	for _, r := range v.repositories {
		err = w.prepareRepository(r, included)
		if err != nil {
			return err
		}
	}
	if v.repositories[0].dirty || len(included) > 0 {
		err = w.guardDrafts(b, v.repositories[0], included)
		if err != nil {
			return err
		}
	}
	const mostMissing = 20
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(v.ignored)), func(name string) bool { return exists(filepath.Join(w.Path, name)) })
	w.Missing = missing[:min(len(missing), mostMissing)]
	err = w.save()
	if err != nil {
		return err
	}
	return b.save()
}

// copyFiles copies sorted names. Each processor takes a stretch of them, since
// files in one folder cannot be created side by side.
func (w *Worktree) copyFiles(b *baseline, names []string) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	failures := make([]error, workers)
	var running sync.WaitGroup
	for i := range workers {
		running.Go(func() { failures[i] = w.copyStretch(b, names[i*len(names)/workers:(i+1)*len(names)/workers]) })
	}
	running.Wait()
	return errors.Join(failures...)
}

func (w *Worktree) copyStretch(b *baseline, names []string) error {
	source := newFolders(w.Root)
	made := map[string]bool{}
	for _, name := range names {
		folder := path.Dir(name)
		if source.obstacle(folder) != "" { // The user has put a file or a link in the place of a tracked folder.
			continue
		}
		f, err := readFile(filepath.Join(w.Root, name))
		isAbsent := errors.Is(err, fs.ErrNotExist) || err == nil && !f.exists()
		if isAbsent || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err == nil && !made[folder] {
			made[folder] = true
			err = os.MkdirAll(filepath.Join(w.Path, folder), 0o777)
		}
		if err == nil {
			err = w.put(b, name, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Worktree) put(b *baseline, name string, f file) error {
	path := filepath.Join(w.Path, name)
	err := f.create(path)
	if errors.Is(err, fs.ErrExist) { // The disk ignores case, and git tracks two spellings.
		return nil
	}
	if err != nil {
		return err
	}
	return b.set(name, f, changeTime(path))
}

// Refresh gives a worktree the included files as they are now, for a run that resumes.
func (w *Worktree) Refresh() error {
	b, err := w.openBaseline()
	if err != nil {
		return err
	}
	defer b.close()
	return errors.Join(w.copyIncluded(b), b.save())
}

// copyIncluded leaves alone each file that the subagent has changed.
func (w *Worktree) copyIncluded(b *baseline) error {
	names, err := w.included()
	if err != nil {
		return err
	}
	copies := newFolders(w.Path)
	present := make(map[string]bool, len(names)) // the names and their folders
	for _, name := range names {
		for part := path.Clean(name); !present[part]; part = path.Dir(part) {
			present[part] = true
		}
	}
	own := w.ownFolder()
	for _, name := range names {
		name = path.Clean(name)
		if isWithin(name, own) || copies.obstacle(path.Dir(name)) != "" {
			continue
		}
		current, err := readFile(filepath.Join(w.Path, name))
		if err != nil {
			return err
		}
		f, err := w.readIncluded(name, present)
		if err != nil {
			return err
		}
		untouched := current.version == b.entries[name].Version
		if !untouched || !f.exists() || f.version == current.version {
			continue
		}
		_ = os.Remove(current.path) // There is none at the first run.
		err = errors.Join(os.MkdirAll(filepath.Dir(current.path), 0o777), w.put(b, name, f))
		if err != nil {
			return err
		}
	}
	return nil
}

// readIncluded follows a link that would lead nowhere from the worktree. For such a
// link to a folder, and for a repository, it returns a link to the user's folder.
func (w *Worktree) readIncluded(name string, present map[string]bool) (file, error) {
	source := filepath.Join(w.Root, name)
	target, err := os.Readlink(source)
	if err == nil && !filepath.IsAbs(target) {
		end := path.Join(path.Dir(name), filepath.ToSlash(target))
		if filepath.IsLocal(end) && (present[end] || exists(filepath.Join(w.Path, end))) {
			return linkTo(target), nil
		}
	}
	source = paths.Resolve(source)
	info, err := os.Stat(source)
	if err == nil && info.IsDir() {
		return linkTo(source), nil
	}
	return readFile(source)
}

// prepareRepository makes git work in the copy of a repository.
func (w *Worktree) prepareRepository(r repository, included []string) error {
	original := git{dir: filepath.Join(w.Root, r.folder)}
	copied := git{dir: filepath.Join(w.Path, r.folder), whole: true}
	if r.folder != "." {
		err := w.cloneGitDir(original.dir, copied.dir)
		if err != nil {
			return err
		}
		w.Nested[r.folder] = refs(copied.dir)
	}
	if r.folder == "." || copied.commit("HEAD") != "" {
		_, err := copied.run("read-tree", "HEAD")
		if err != nil {
			return err
		}
	}
	err := shareKeys(original, copied)
	if err != nil {
		return err
	}
	if r.folder == "." && len(included) > 0 {
		r.dirty = true
		err = copied.intendToAdd(shallowest(included))
	}
	if err != nil || !r.dirty {
		return err
	}
	return copied.hideAllBut(r.clean)
}

// cloneGitDir gives a nested repository's copy a .git that borrows the original's objects.
// A worktree of a submodule would share its configuration, which `git submodule` rewrites.
func (w *Worktree) cloneGitDir(original, copied string) error {
	clone := filepath.Join(w.recordDir(), "clone")
	defer os.RemoveAll(clone)
	_, err := git{dir: w.recordDir()}.run("clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", original, clone)
	if err != nil {
		return err
	}
	_, err = git{dir: clone}.run("remote", "remove", "origin") // A push must not reach the user's repository.
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(copied, 0o777), os.Rename(filepath.Join(clone, ".git"), filepath.Join(copied, ".git")))
}

// shareKeys lets git-crypt work in the copy. It looks for its keys in each worktree's own folder.
func shareKeys(original, copied git) error {
	from, err := original.gitDir()
	keys := filepath.Join(from, "git-crypt")
	if err != nil || !exists(keys) {
		return err
	}
	to, err := copied.gitDir()
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(to, "git-crypt"), os.DirFS(keys))
}

// folders remembers which paths below a root are real folders.
type folders struct {
	root      string
	obstacles map[string]string
}

func newFolders(root string) folders { return folders{root, map[string]string{".": ""}} }

// obstacle returns the file or link that is in the place of folder or of one of its parents, or "".
func (f folders) obstacle(folder string) string {
	found, known := f.obstacles[folder]
	if known {
		return found
	}
	found = f.obstacle(path.Dir(folder))
	if found == "" {
		info, err := os.Lstat(filepath.Join(f.root, folder))
		if err == nil && !info.IsDir() {
			found = folder
		}
	}
	f.obstacles[folder] = found
	return found
}
