package checkout

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/paths"
)

// Applied is what came of [Worktree.Apply].
type Applied struct {
	// Files were changed in the user's checkout.
	Files []string `json:"files"`
	// Conflicts were changed by both sides, in ways that do not merge.
	Conflicts []string `json:"conflicts"`
	// Marked are the conflicts that now have markers in the user's checkout.
	Marked []string `json:"marked"`
	// Skipped are ignored files and folders, such as build output, that the subagent
	// made and of which the user has another version.
	Skipped []string `json:"skipped"`
	// Spared are ignored files that the subagent deleted. The user's checkout keeps them.
	Spared []string `json:"spared"`
	// Deleted are the Files that are gone from the user's checkout.
	Deleted []string `json:"deleted"`
	// Tied are the Files whose text has the worktree's own path, as the scripts of a Python environment do.
	Tied []string `json:"tied"`
	// Backup is a folder with each deleted or changed file, as it was, that git cannot give back.
	Backup string `json:"backup,omitempty"`
	// Kept says where commits are that the files do not account for.
	Kept    []string `json:"kept"`
	Removed bool     `json:"removed"`
}

// A step brings one changed file to the user's checkout.
type step struct {
	name string
	// result is what the user's file becomes. It is nil if that stays as it is.
	result *file
	// conflict says that the sides do not merge. A result then has markers.
	conflict bool
	// spared says that the subagent deleted an ignored file, and that the user's stays.
	spared bool
	// replaces says that the user has a file, which the result changes or deletes.
	replaces bool
	// tied says that the subagent's text has the worktree's path in it.
	tied bool
}

func (s step) deletes() bool { return s.result != nil && !s.result.exists() }

// namesOf returns the names of the wanted steps. It is never nil, so that JSON has a list.
func namesOf(steps []step, wanted func(step) bool) []string {
	names := []string{}
	for _, s := range steps {
		if wanted(s) {
			names = append(names, s.name)
		}
	}
	return names
}

// Apply merges the work into the user's files, and removes the worktree if nothing
// is left in it. A conflict makes it change nothing, unless markers is set.
// If it fails midway, it can be run again.
func (w *Worktree) Apply(markers bool) (Applied, error) {
	applied := Applied{
		Files: []string{}, Conflicts: []string{}, Marked: []string{}, Skipped: []string{},
		Spared: []string{}, Deleted: []string{}, Tied: []string{}, Kept: []string{},
	}
	if w.Root == "" || !isRepository(w.Root) {
		return applied, fmt.Errorf("the checkout %s has moved or is gone: move it back, or copy the work from %s", w.Root, w.Path)
	}
	b, err := w.openBaseline()
	if err != nil {
		return applied, err
	}
	defer b.close()
	err = w.skipMerged(b)
	if err != nil {
		return applied, err
	}
	found, err := w.compare(b)
	if err != nil {
		return applied, err
	}
	steps, userFiles, err := w.plan(b, w.withoutLinksToOriginals(found.changed))
	if err != nil {
		return applied, err
	}
	applied.Skipped = append(applied.Skipped, clashingIgnored(b, steps, userFiles)...)
	isSkipped := func(name string) bool {
		return slices.ContainsFunc(applied.Skipped, func(ignored string) bool { return isWithin(name, ignored) })
	}
	steps = slices.DeleteFunc(steps, func(s step) bool { return isSkipped(s.name) && !b.entries[s.name].Version.exists() })
	applied.Conflicts = namesOf(steps, func(s step) bool { return s.conflict })
	if len(applied.Conflicts) > 0 && !markers {
		return applied, nil
	}

	applied.Marked = namesOf(steps, func(s step) bool { return s.conflict && s.result != nil })
	applied.Deleted = namesOf(steps, step.deletes)
	applied.Spared = namesOf(steps, func(s step) bool { return s.spared })
	written := namesOf(steps, func(s step) bool { return s.result != nil })
	applied.Backup, err = w.backUp(namesOf(steps, func(s step) bool { return s.replaces && !userFiles.isCommitted(s.name) }))
	if err != nil {
		return applied, err
	}
	applied.Files = append(applied.Files, b.summarize(written)...)
	applied.Tied = namesOf(steps, func(s step) bool { return s.tied })
	err = w.carryOut(b, steps)
	// The user may back out of a conflict, and the worktree then has the only copy of the work.
	if len(applied.Conflicts) == 0 {
		err = errors.Join(err, b.save())
	}
	if err != nil {
		return applied, fmt.Errorf("the work is only partly applied: %w; correct that, and apply it again", err)
	}
	checkout := newFolders(w.Root)
	for _, folder := range found.emptyFolders { // A repository is not valid without its empty folders.
		if !isSkipped(folder) && checkout.obstacle(folder) == "" {
			err = errors.Join(err, w.makeFolder(folder))
		}
	}
	if err != nil || len(applied.Conflicts)+len(applied.Skipped) > 0 {
		return applied, err
	}
	b.close() // Windows removes no open file.
	err = w.removeApplied(&applied, found.submodules)
	return applied, err
}

// isWithin reports whether name is the file that git listed, or lies in the folder that it listed.
func isWithin(name, listed string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(listed, "/")+"/")
}

// plan decides every step before any is taken. It takes the inventory of the user's
// checkout only if a step replaces a file or conflicts, because that is slow in a large repository.
func (w *Worktree) plan(b *baseline, changed []string) ([]step, *inventory, error) {
	checkout := newFolders(w.Root)
	copies := newFolders(w.Path)
	var steps []step
	for _, name := range changed {
		s, err := w.stepFor(name, b.file(name), checkout, copies)
		if err != nil {
			return nil, nil, err
		}
		steps = append(steps, s)
	}
	userFiles := w.newInventory()
	takeInventory := sync.OnceValue(func() error { return userFiles.addRepository(".") })
	deleted := map[string]bool{}
	for i, s := range steps {
		if !s.deletes() {
			continue
		}
		err := takeInventory()
		if err != nil {
			return nil, nil, err
		}
		// `git clean -x` in the worktree must not cost the user an .env file or the rules in .pi.
		if userFiles.ignores(s.name) {
			steps[i] = step{name: s.name, spared: true}
			continue
		}
		deleted[s.name] = true
	}
	// A file needs folders above it, and no folder in its place, once the deletions are done.
	for i, s := range steps {
		if s.result == nil || !s.result.exists() {
			continue
		}
		obstacle := checkout.obstacle(path.Dir(s.name))
		blockedAbove := obstacle != "" && !deleted[obstacle]
		if blockedAbove || obstacle == "" && w.holdsOtherFiles(s.name, deleted) {
			steps[i] = step{name: s.name, conflict: true}
		}
	}
	if slices.ContainsFunc(steps, func(s step) bool { return s.conflict || s.replaces }) {
		return steps, userFiles, takeInventory()
	}
	return steps, userFiles, nil
}

func (w *Worktree) stepFor(name string, base file, checkout, copies folders) (step, error) {
	ours, err := checkout.read(name)
	if err != nil {
		return step{}, err
	}
	theirs, err := copies.read(name)
	if err != nil {
		return step{}, err
	}
	s, err := w.merge(name, base, ours, w.relinked(theirs))
	s.replaces = s.result != nil && ours.exists()
	s.tied = s.result != nil && theirs.isText() && bytes.Contains(theirs.data, []byte(w.Path))
	return s, err
}

// withoutLinksToOriginals leaves out each file or folder that the subagent has replaced with a link
// to the user's own. Applying the link would make it lead to itself.
func (w *Worktree) withoutLinksToOriginals(changed []string) []string {
	var links []string
	for _, name := range changed {
		copied := filepath.Join(w.Path, name)
		if _, err := os.Readlink(copied); err == nil && paths.Same(copied, filepath.Join(w.Root, name)) {
			links = append(links, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		return slices.ContainsFunc(links, func(link string) bool { return isWithin(name, link) })
	})
}

// relinked points a link into the worktree, which is about to go, at the same place in the user's checkout.
func (w *Worktree) relinked(f file) file {
	if !f.isLink() {
		return f
	}
	for _, folder := range []string{w.Path, paths.Resolve(w.Path)} {
		below, inside := paths.CutFolder(filepath.ToSlash(string(f.data)), filepath.ToSlash(folder))
		if inside {
			return linkTo(filepath.Join(w.Root, below))
		}
	}
	return f
}

// backUp copies files of the user's checkout into a folder, and returns the folder.
func (w *Worktree) backUp(names []string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	parent := filepath.Join(w.store.Dir, "before-apply")
	err := os.MkdirAll(parent, 0o700)
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(parent, w.ID+"-")
	if err != nil {
		return "", err
	}
	for _, name := range names {
		f, err := readFile(filepath.Join(w.Root, name))
		if err != nil {
			return "", err
		}
		target := filepath.Join(folder, name)
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), f.create(target))
		if err != nil {
			return "", err
		}
	}
	return folder, nil
}

// read is readFile for a name below the root. It never reads through a linked folder.
func (f folders) read(name string) (file, error) {
	if f.obstacle(path.Dir(name)) != "" {
		return file{}, nil
	}
	return readFile(filepath.Join(f.root, name))
}

// holdsOtherFiles reports whether name is a folder of the user's with a file that is not to be deleted.
func (w *Worktree) holdsOtherFiles(name string, deleted map[string]bool) bool {
	info, err := os.Lstat(filepath.Join(w.Root, name))
	if err != nil || !info.IsDir() {
		return false
	}
	children, err := os.ReadDir(filepath.Join(w.Root, name))
	return err != nil || slices.ContainsFunc(children, func(child fs.DirEntry) bool {
		inner := path.Join(name, child.Name())
		if child.IsDir() {
			return w.holdsOtherFiles(inner, deleted)
		}
		return !deleted[inner]
	})
}

// merge combines the user's side, ours, with the subagent's, theirs.
func (w *Worktree) merge(name string, base, ours, theirs file) (step, error) {
	s := step{name: name}
	switch {
	case ours.version == theirs.version, theirs.version == base.version:
		return s, nil
	case ours.version == base.version:
		if !theirs.isLink() {
			theirs.data = nil // It is read again when it is written, so that the plan stays small.
		}
		s.result = &theirs
		return s, nil
	case !ours.Mode.IsRegular(), !theirs.Mode.IsRegular(), !ours.exists(), !theirs.exists(), ours.hasMarkers() && !base.hasMarkers():
		s.conflict = true
		return s, nil
	}
	merged := ours
	var err error
	switch {
	case theirs.Hash == base.Hash, theirs.Hash == ours.Hash:
	case ours.Hash == base.Hash:
		merged = theirs
	case ours.isText() && theirs.isText() && (base.isText() || !base.exists()):
		merged.data, s.conflict, err = w.mergeLines(base.data, ours.data, theirs.data)
	default:
		s.conflict = true
		return s, nil
	}
	merged.Mode = ours.Mode
	if ours.Mode == base.Mode {
		merged.Mode = theirs.Mode
	}
	s.result = &merged
	return s, err
}

// hasMarkers reports whether f has the conflict markers that Apply writes.
func (f file) hasMarkers() bool { return bytes.Contains(f.data, []byte("\n>>>>>>> subagent")) }

func (w *Worktree) mergeLines(base, ours, theirs []byte) (merged []byte, conflict bool, err error) {
	scratch, err := os.MkdirTemp(w.recordDir(), "merge")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(scratch)
	for name, data := range map[string][]byte{"yours": ours, "base": base, "subagent": theirs} {
		err = errors.Join(err, os.WriteFile(filepath.Join(scratch, name), data, 0o600))
	}
	if err != nil {
		return nil, false, err
	}
	output, err := git{dir: scratch}.run("merge-file", "--stdout", "yours", "base", "subagent")
	merged = append([]byte{}, output...)
	if err != nil && (file{data: merged}).hasMarkers() {
		return merged, true, nil
	}
	return merged, false, err
}

// clashingIgnored returns the user's ignored files and folders in which a new file of the
// subagent's conflicts. Nearly every test run leaves some, and they must not hold up
// the work. A folder is skipped whole, since half of each side's node_modules is of no use.
func clashingIgnored(b *baseline, steps []step, userFiles *inventory) []string {
	var added []string
	for _, s := range steps {
		if s.conflict && !b.entries[s.name].Version.exists() {
			added = append(added, s.name)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(userFiles.ignored)), func(ignored string) bool {
		return !slices.ContainsFunc(added, func(name string) bool { return isWithin(name, ignored) })
	})
}

// carryOut takes the steps, and moves the baseline along so that none is taken twice.
func (w *Worktree) carryOut(b *baseline, steps []step) error {
	var deletions, others []step
	for _, s := range steps {
		switch {
		case s.conflict && s.result == nil:
		case s.deletes():
			deletions = append(deletions, s)
		default:
			others = append(others, s)
		}
	}
	copies := newFolders(w.Path)
	for _, s := range append(deletions, others...) { // Deletions make room for the rest.
		theirs, err := copies.read(s.name)
		if err == nil && s.result != nil {
			err = w.write(s.name, *s.result)
		}
		if err == nil {
			err = b.set(s.name, theirs, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write replaces one of the user's files at once, or deletes it.
func (w *Worktree) write(name string, f file) error {
	target := filepath.Join(w.Root, name)
	if !f.exists() {
		err := os.Remove(target)
		for folder := path.Dir(name); folder != "." && !exists(filepath.Join(w.Path, folder)); folder = path.Dir(folder) {
			_ = os.Remove(filepath.Join(w.Root, folder)) // It stays unless it is empty.
		}
		return err
	}
	err := w.makeFolder(path.Dir(name))
	if err != nil {
		return err
	}
	removeEmptyFolders(target)
	temporary := filepath.Join(filepath.Dir(target), ".subagent-"+rand.Text())
	defer os.Remove(temporary)
	err = f.create(temporary)
	if err != nil {
		return err
	}
	return os.Rename(temporary, target)
}

// makeFolder gives the user a folder and those above it, each as private as it is in the worktree.
func (w *Worktree) makeFolder(name string) error {
	if exists(filepath.Join(w.Root, name)) {
		return nil
	}
	info, err := os.Stat(filepath.Join(w.Path, name))
	err = errors.Join(err, w.makeFolder(path.Dir(name)))
	if err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(w.Root, name), info.Mode().Perm()|0o700)
}

// removeEmptyFolders removes root if it is a folder with nothing but folders in it.
func removeEmptyFolders(root string) {
	info, err := os.Lstat(root)
	if err != nil || !info.IsDir() {
		return
	}
	children, _ := os.ReadDir(root) // The rename reports a folder that stays.
	for _, child := range children {
		removeEmptyFolders(filepath.Join(root, child.Name()))
	}
	_ = os.Remove(root)
}
