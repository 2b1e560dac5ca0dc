package checkout

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A version identifies the state of a file or a link. It is zero for one that does not exist.
type version struct {
	Mode fs.FileMode
	Hash [sha256.Size]byte // of the content, or of a link's target
}

func (v version) exists() bool { return v != version{} }

func (v version) isLink() bool { return v.Mode&fs.ModeSymlink != 0 }

// largestText is the size up to which a file is held in memory, and can be merged.
const largestText = 16 << 20

// A file is a version with its content.
type file struct {
	version
	path string
	// data is nil for a file larger than largestText.
	data []byte
}

// isText uses git's test for what can be merged by lines.
func (f file) isText() bool {
	return f.data != nil && !f.isLink() && !bytes.Contains(f.data[:min(len(f.data), 8000)], []byte{0})
}

func linkTo(target string) file {
	return file{version: version{fs.ModeSymlink, sha256.Sum256([]byte(target))}, data: []byte(target)}
}

// readFile returns a zero version where there is no file or link, as for a folder or a socket.
func readFile(path string) (file, error) {
	f := file{path: path}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return f, nil
	case err != nil:
		return f, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		f = linkTo(target)
		f.path = path
		return f, err
	case !info.Mode().IsRegular():
		return f, nil
	}
	f.Mode = info.Mode().Perm()
	if info.Size() <= largestText {
		f.data, err = os.ReadFile(path)
		f.Hash = sha256.Sum256(f.data)
		return f, err
	}
	hash := sha256.New()
	err = f.copyTo(hash)
	hash.Sum(f.Hash[:0])
	return f, err
}

func (f file) copyTo(w io.Writer) error {
	if f.data != nil {
		_, err := w.Write(f.data)
		return err
	}
	source, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = io.Copy(w, source)
	return err
}

// create writes f at a path where there is nothing yet.
func (f file) create(path string) error {
	if f.isLink() {
		return os.Symlink(string(f.data), path)
	}
	created, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = created.Chmod(f.Mode) // Some disks have no modes.
	return errors.Join(f.copyTo(created), created.Close())
}

// An entry is what a baseline knows of one file. Its fields are the format on disk.
type entry struct {
	Version version
	// Changed is the copy's changeTime. A copy that still has it need not be read.
	Changed int64
	// Offset and Size locate the text in the file of texts. Offset is -1 for any other content.
	Offset, Size int64
}

// A baseline has a worktree's files as they were before the work that is not
// applied yet. It is kept outside git, so that nothing can push it.
//
// On disk, "texts" has the content of each text file, for merges. "baseline" has
// a name, a zero byte and an entry for each file.
type baseline struct {
	dir string

	mu      sync.Mutex
	entries map[string]entry
	texts   *os.File
	end     int64 // of texts
}

func baselinePath(dir string) string { return filepath.Join(dir, "baseline") }

func newBaseline(dir string) (*baseline, error) {
	texts, err := os.OpenFile(filepath.Join(dir, "texts"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	end, err := texts.Seek(0, io.SeekEnd)
	return &baseline{dir: dir, entries: map[string]entry{}, texts: texts, end: end}, err
}

func loadBaseline(dir string) (*baseline, error) {
	data, err := os.ReadFile(baselinePath(dir))
	if err != nil {
		return nil, err
	}
	b, err := newBaseline(dir)
	if err != nil {
		return nil, err
	}
	for len(data) > 0 {
		name, rest, _ := bytes.Cut(data, []byte{0})
		var e entry
		size, err := binary.Decode(rest, binary.LittleEndian, &e)
		if err != nil || !filepath.IsLocal(string(name)) {
			b.close()
			return nil, fmt.Errorf("%s is damaged", baselinePath(dir))
		}
		b.entries[string(name)] = e
		data = rest[size:]
	}
	return b, nil
}

func (b *baseline) close() { _ = b.texts.Close() } // save has reported any failure to write.

func (b *baseline) save() error {
	temporary, err := os.CreateTemp(b.dir, "baseline")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	// A file that changed in this tick of the disk's clock could change again and keep its time.
	now := changeTime(temporary.Name())
	var data []byte
	for name, e := range b.entries {
		if e.Changed >= now {
			e.Changed = 0
		}
		data = append(append(data, name...), 0)
		data, _ = binary.Append(data, binary.LittleEndian, e) // An entry has a fixed size.
	}
	_, err = temporary.Write(data)
	err = errors.Join(err, temporary.Close())
	if err != nil {
		return err
	}
	return os.Rename(temporary.Name(), baselinePath(b.dir))
}

// set makes f the baseline of name. It is safe for concurrent use.
func (b *baseline) set(name string, f file, changed int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !f.exists() {
		delete(b.entries, name)
		return nil
	}
	e := entry{Version: f.version, Changed: changed, Offset: -1}
	if f.isText() || f.isLink() {
		e.Offset = b.end
		e.Size = int64(len(f.data))
		b.end += e.Size
		_, err := b.texts.WriteAt(f.data, e.Offset)
		if err != nil {
			return err
		}
	}
	b.entries[name] = e
	return nil
}

// file returns the baseline of name. Its data is nil unless it is a text or a link.
func (b *baseline) file(name string) file {
	e, known := b.entries[name]
	f := file{version: e.Version}
	if !known || e.Offset < 0 {
		return f
	}
	data := make([]byte, min(max(e.Size, 0), largestText))
	_, _ = b.texts.ReadAt(data, e.Offset) // The hash shows a failure, and the file then conflicts.
	if sha256.Sum256(data) == e.Version.Hash {
		f.data = data
	}
	return f
}

// A comparison is how a folder differs from its baseline.
type comparison struct {
	changed      []string // sorted
	emptyFolders []string
	// submodules were added or initialized since. Their repositories lie outside the folder.
	submodules []string
}

// compare walks root, and leaves out the names in skipped.
func (b *baseline) compare(root string, skipped []string) (comparison, error) {
	var found comparison
	missing := maps.Clone(b.entries)
	var walk func(folder string) error
	walk = func(folder string) error {
		children, err := os.ReadDir(filepath.Join(root, folder))
		if err != nil {
			return err
		}
		if len(children) == 0 {
			found.emptyFolders = append(found.emptyFolders, folder)
		}
		for _, child := range children {
			name := path.Join(folder, child.Name())
			switch {
			case child.Name() == ".git" && slices.Contains(skipped, name):
			case child.Name() == ".git" && !child.IsDir(): // It points to a repository from this place only.
				found.submodules = append(found.submodules, folder)
			case child.IsDir():
				err = walk(name)
			default:
				var differs bool
				differs, err = b.differs(root, name)
				delete(missing, name)
				if differs {
					found.changed = append(found.changed, name)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := walk(".")
	found.changed = slices.AppendSeq(found.changed, maps.Keys(missing))
	slices.Sort(found.changed)
	return found, err
}

func (b *baseline) differs(root, name string) (bool, error) {
	e, known := b.entries[name]
	if !known {
		return true, nil
	}
	path := filepath.Join(root, name)
	if e.Changed != 0 && e.Changed == changeTime(path) {
		return false, nil
	}
	now, err := readFile(path)
	return now.version != e.Version, err
}

// summarize names a new folder, as "folder/", in place of its files if they are
// many, so that node_modules does not hide the work.
func (b *baseline) summarize(changed []string) []string {
	const mostFiles = 50
	oldFolders := map[string]bool{".": true}
	for name := range b.entries {
		for folder := path.Dir(name); !oldFolders[folder]; folder = path.Dir(folder) {
			oldFolders[folder] = true
		}
	}
	newFolder := func(name string) string {
		for !oldFolders[path.Dir(name)] {
			name = path.Dir(name)
		}
		return name
	}
	var shown []string
	for _, name := range changed {
		repository, _, inGitDir := strings.Cut(name, "/.git/")
		if inGitDir {
			name = repository + "/.git/"
		}
		shown = append(shown, name)
	}
	shown = slices.Compact(shown)
	counts := map[string]int{}
	for _, name := range shown {
		counts[newFolder(name)]++
	}
	for i, name := range shown {
		if folder := newFolder(name); counts[folder] > mostFiles {
			shown[i] = folder + "/"
		}
	}
	return slices.Compact(shown)
}
