package paths

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxLinks is how many links one path may lead through, as on Linux.
	maxLinks = 40
	// maxLength is the longest path that any system opens.
	maxLength = 32 << 10
)

// A Reader works out which files a text could mean to another program. It
// remembers what it has seen on disk, so use it for one decision only. It is not
// safe for concurrent use.
type Reader struct {
	// Home takes the place of ~.
	Home string
	// Folders are the absolute folders from which a relative path may start.
	Folders []string

	entries map[string]entry
	// composed has, for a folder, its entries' names by their composed form.
	composed map[string]map[string]string
}

// A Reading is one way to understand a text as a path. Its paths are clean and
// absolute, and have forward slashes.
type Reading struct {
	// Folder is the folder that a relative path starts from. It is empty for an absolute path.
	Folder string
	// Steps are the path as written, and then as it stands after each link.
	Steps []string
	// Entry is the path with every link followed but one in its last name. It is
	// what a program moves or deletes.
	Entry string
	// End is the path with every link followed. It is what a program opens.
	End string
	// Links are the places of the links that were followed.
	Links []string
}

// Read returns every way in which a program might take text for a path.
func (r *Reader) Read(text string) []Reading {
	var readings []Reading
	for _, spelling := range spellings(text, r.Home, runtime.GOOS == "windows") {
		if filepath.IsAbs(spelling) {
			readings = r.appendReadings(readings, "", spelling)
			continue
		}
		for _, folder := range r.Folders {
			readings = r.appendReadings(readings, filepath.ToSlash(folder), startFrom(folder, spelling))
		}
	}
	return readings
}

// startFrom makes a path absolute without cleaning it. On Windows, a path may
// have a drive and no root, or a root and no drive.
func startFrom(folder, path string) string {
	path = path[len(filepath.VolumeName(path)):]
	if strings.HasPrefix(path, "/") {
		return filepath.ToSlash(filepath.VolumeName(folder)) + path
	}
	return filepath.ToSlash(folder) + "/" + path
}

func (r *Reader) appendReadings(readings []Reading, folder, path string) []Reading {
	cleaned := clean(path)
	if len(cleaned) > maxLength {
		return readings
	}
	// Some programs take ".." out before they open a path. The system applies it
	// only after the links that come before it.
	ways := []string{cleaned}
	if strings.Contains(path, "..") {
		ways = append(ways, path)
	}
	// Some programs look for a missing name in its other Unicode form.
	searches := []bool{false}
	if hasOtherForms(path) || hasOtherForms(strings.Join(r.Folders, "")) {
		searches = append(searches, true)
	}
	for _, way := range ways {
		for _, otherForms := range searches {
			t := r.follow(way, otherForms)
			steps := slices.Compact(slices.Concat([]string{cleaned}, t.steps, []string{t.end}))
			readings = append(readings, Reading{Folder: folder, Steps: steps, Entry: t.entry, End: t.end, Links: t.links})
		}
	}
	return readings
}

// A trail is the way from a path to its file.
type trail struct {
	steps, links []string
	entry, end   string
}

// follow walks an absolute path name by name, as the system does. With
// otherForms, a name that is missing stands for an entry with the same composed form.
func (r *Reader) follow(path string, otherForms bool) trail {
	var t trail
	volume := filepath.VolumeName(path)
	at := []byte(volume)
	rest := path[len(volume):]
	// missing counts the names at the end of at that do not exist.
	missing := 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		if name == ".." {
			at = at[:max(bytes.LastIndexByte(at, '/'), len(volume))]
			missing = max(missing-1, 0)
			continue
		}
		found := entry{name: name}
		if missing == 0 {
			found = r.lookUp(string(at), name, otherForms)
		}
		if found.target == "" || len(t.links) == maxLinks {
			at = append(append(at, '/'), found.name...)
			if !found.exists {
				missing++
			}
			continue
		}
		link := string(at) + "/" + found.name
		t.links = append(t.links, link)
		if t.entry == "" && strings.Trim(rest, "/") == "" {
			t.entry = link
		}
		target := found.target
		if !filepath.IsAbs(target) {
			target = startFrom(string(at), target)
		}
		t.steps = append(t.steps, clean(link+"/"+rest), clean(target+"/"+rest))
		volume = filepath.VolumeName(target)
		at = append(at[:0], volume...)
		rest = target[len(volume):] + "/" + rest
	}
	t.end = clean(string(at) + "/")
	if t.entry == "" {
		t.entry = t.end
	}
	return t
}

// An entry is what a folder has under one name.
type entry struct {
	name   string
	exists bool
	target string // of a link or a junction
}

func (r *Reader) lookUp(folder, name string, otherForms bool) entry {
	path := folder + "/" + name
	found, seen := r.entries[path]
	if !seen {
		found = readEntry(path, name)
		if r.entries == nil {
			r.entries = map[string]entry{}
		}
		r.entries[path] = found
	}
	if found.exists || !otherForms || !hasOtherForms(name) {
		return found
	}
	other := r.composedNames(folder)[norm.NFC.String(name)]
	if other == "" {
		return found
	}
	return r.lookUp(folder, other, false)
}

func readEntry(path, name string) entry {
	info, err := os.Lstat(path)
	if err != nil {
		return entry{name: name}
	}
	// Go reports a junction on Windows as an irregular file, and reads it as a link.
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		target, _ := os.Readlink(path) // It is empty for an irregular file that is no junction.
		return entry{name: name, exists: true, target: filepath.ToSlash(target)}
	}
	if runtime.GOOS == "windows" && strings.Contains(name, "~") {
		long, err := filepath.EvalSymlinks(path) // This turns SECRET~1 into the full name.
		if err == nil {
			name = filepath.Base(long)
		}
	}
	return entry{name: name, exists: true}
}

func (r *Reader) composedNames(folder string) map[string]string {
	if r.composed[folder] != nil {
		return r.composed[folder]
	}
	names := map[string]string{}
	children, _ := os.ReadDir(folder + "/") // No other program can list it either.
	for _, child := range children {
		names[norm.NFC.String(child.Name())] = child.Name()
	}
	if r.composed == nil {
		r.composed = map[string]map[string]string{}
	}
	r.composed[folder] = names
	return names
}

func clean(path string) string { return filepath.ToSlash(filepath.Clean(path)) }

// hasOtherForms reports whether Unicode may have another way to write text. That is so for three
// ASCII characters too: the Kelvin sign, for one, is composed as K.
func hasOtherForms(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || r == 'K' || r == ';' || r == '`' })
}
