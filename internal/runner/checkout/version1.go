package checkout

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A worktree of the first version was checked out from a commit of the user's
// files, Base, and has neither a record nor a baseline. Its first use makes both.

// describeVersion1 asks git for what the subagent's own record may no longer tell.
func (w *Worktree) describeVersion1() {
	w.Version = 1
	w.Branch = "subagent/" + w.ID
	info, err := os.Stat(w.Path)
	if err == nil {
		w.Created = info.ModTime()
	}
	if !isRepository(w.Path) { // Git would take whatever repository lies above the folder.
		return
	}
	// What git cannot tell stays empty, and upgrade then fails.
	g := git{dir: w.Path}
	common, _ := g.line("rev-parse", "--path-format=absolute", "--git-common-dir")
	if filepath.Base(common) == ".git" {
		w.Root = filepath.Dir(common)
	} else if common != "" { // The checkout is a submodule.
		w.Root, _ = git{dir: common}.line("rev-parse", "--show-toplevel")
	}
	w.Project = w.Root
	history, _ := g.line("rev-list", "--walk-reflogs", w.ref())
	w.Base = history[strings.LastIndex(history, "\n")+1:]
}

// Restore checks out again a worktree of the first version whose folder the user
// has removed, if its branch is still there. That version committed all the work.
func (s Store) Restore(id string, earlier Location) error {
	w := Worktree{ID: id, Location: earlier, store: s}
	if exists(s.path(id)) || exists(w.recordDir()) || (git{dir: w.Root}).commit(w.ref()) == "" {
		return nil
	}
	return w.administer("worktree", "add", "--quiet", "--force", s.path(id), w.Branch)
}

func (w *Worktree) upgrade() error {
	if w.Root == "" || w.Base == "" {
		return errors.New("git no longer knows the commit that it began with")
	}
	err := os.MkdirAll(w.recordDir(), 0o700)
	if err != nil {
		return err
	}
	b, err := newBaseline(w.recordDir())
	if err != nil {
		return err
	}
	defer b.close()
	w.Nested = map[string]string{}
	err = w.addCommit(b, ".", w.Base)
	if err != nil {
		return err
	}
	found, err := w.compare(b)
	if err != nil {
		return err
	}
	// What the user has too was either copied in, as .pi was, or has been applied.
	for _, name := range found.changed {
		ours, ourErr := readFile(filepath.Join(w.Root, name))
		theirs, theirErr := readFile(filepath.Join(w.Path, name))
		isLinkToOurs := theirs.version == linkTo(ours.path).version
		if ourErr == nil && theirErr == nil && (ours.version == theirs.version || isLinkToOurs) {
			err = errors.Join(err, b.set(name, theirs, 0))
		}
	}
	err = errors.Join(err, b.save())
	if err != nil {
		return err
	}
	return w.save()
}

// addCommit adds to the baseline what git checked out in folder, and in the submodules
// that the subagent initialized.
func (w *Worktree) addCommit(b *baseline, folder, commit string) error {
	scratch, err := os.MkdirTemp(w.recordDir(), "checkout")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	g := git{dir: filepath.Join(w.Path, folder)}
	flagged, err := g.list("ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	sparse := map[string]bool{}
	for _, line := range flagged {
		sparse[line[len("S "):]] = line[0] == 'S'
	}
	g.index = filepath.Join(scratch, "index")
	g.whole = true
	_, readErr := g.run("read-tree", commit)
	_, checkoutErr := g.run("checkout-index", "--all", "--prefix="+filepath.Join(scratch, "files")+"/")
	entries, listErr := g.list("ls-files", "-z", "--stage")
	err = errors.Join(readErr, checkoutErr, listErr)
	for _, line := range entries { // "MODE OBJECT STAGE\tNAME"
		details, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(details)
		full := path.Join(folder, name)
		switch {
		case fields[0] == "160000" && isRepository(filepath.Join(w.Path, full)) && isRepository(filepath.Join(w.Root, full)):
			w.Nested[full] = "" // Its first refs are not known, so Apply saves them all.
			err = errors.Join(err, w.addCommit(b, full, fields[1]))
		case !sparse[name]:
			f, readErr := readFile(filepath.Join(scratch, "files", name))
			err = errors.Join(err, readErr, b.set(full, f, 0))
		}
	}
	return err
}
