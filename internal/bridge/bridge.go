// Package bridge holds the TypeScript extension through which Pi reaches the
// product, and installs it. The npm package holds the same files.
//
// Installing is one transaction, and doing it twice changes nothing. Each edit
// of a user's file is recorded before it is made, so uninstalling takes back
// exactly those, even after a kill. An installed bridge follows the binary when
// that changes.
package bridge

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

//go:embed extension/*.ts extension/*/*.ts
var embedded embed.FS

const (
	// Name is the bridge's name among Pi's extensions, and the section of its switches.
	Name = "extension-settings"

	folder    = "extensions/" + Name
	entryName = "index.ts"
	// entry is how Pi's settings list the bridge.
	entry = folder + "/" + entryName

	// header begins each installed file, and so tells ours from the user's.
	header = "// Written by extension-settings, which will overwrite any change.\n"
)

// subfolders returns the bridge's folders, each as a prefix of its files' names.
// The first is "", for the files beside the entry.
func subfolders() []string {
	prefixes := []string{""}
	children, _ := embedded.ReadDir("extension") // Embedded files cannot fail to be read.
	for _, child := range children {
		if child.IsDir() {
			prefixes = append(prefixes, child.Name()+"/")
		}
	}
	return prefixes
}

// sources yields the name and text of each embedded file. A name is a path from
// the bridge's folder, with slashes on every system.
func sources(yield func(name, text string) bool) {
	for _, prefix := range subfolders() {
		files, _ := fs.Glob(embedded, "extension/"+prefix+"*.ts") // Embedded files cannot fail to be read.
		for _, file := range files {
			text, _ := embedded.ReadFile(file)
			if !yield(prefix+path.Base(file), string(text)) {
				return
			}
		}
	}
}

// Revision identifies the bridge in this binary. The protocol between a bridge
// and a host is private, so the two must be of one revision.
func Revision() string {
	sum := crc32.NewIEEE()
	buffer := make([]byte, 4<<10) // Each host does this, and whole copies of the files would stay in its memory.
	_ = fs.WalkDir(embedded, ".", func(name string, _ fs.DirEntry, _ error) error {
		file, _ := embedded.Open(name) // Embedded files cannot fail to be read, and a folder adds nothing.
		fmt.Fprint(sum, name)
		_, _ = io.CopyBuffer(sum, file, buffer)
		return nil
	})
	return fmt.Sprintf("%08x", sum.Sum32())
}

// Entry returns the path of the installed bridge, as Pi's -e takes it.
func Entry(dirs pi.Dirs) string { return dirs.Global(entry).Path }

// write puts a copy of this binary's bridge into dir. Files that are up to date are not touched.
func write(dir string, origin Origin, shellBinary string) error {
	return textfile.Transact(func(tx *textfile.Tx) error {
		changes, err := outdatedFiles(dir, origin, shellBinary)
		if err != nil {
			return err
		}
		return changes.write(tx)
	})
}

// A fileChange gives a file a new text, or removes it.
type fileChange struct {
	textfile.File
	text   string
	remove bool
}

type fileChanges []fileChange

func (changes fileChanges) write(tx *textfile.Tx) (err error) {
	for _, c := range changes {
		if c.remove {
			err = tx.Remove(c.File)
		} else {
			err = tx.Write(c.File, c.text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// outdatedFiles returns what makes dir hold this binary's bridge. The entry comes
// last, since Pi loads it as soon as it is there.
func outdatedFiles(dir string, origin Origin, shellBinary string) (fileChanges, error) {
	fill := strings.NewReplacer(
		"{{origin}}", string(origin), `"{{binary}}"`, rawjson.Quote(shellBinary),
		"{{revision}}", Revision(), "{{oldestPi}}", oldestPi, "{{package}}", PackageName,
	)
	installed, err := installedFiles(dir)
	if err != nil {
		return nil, err
	}
	var changes, last fileChanges
	for name, text := range sources {
		change := fileChange{File: textfile.File{Path: filepath.Join(dir, name)}, text: header + fill.Replace(text)}
		switch {
		case installed[name] == change.text:
		case name == entryName:
			last = append(last, change)
		default:
			changes = append(changes, change)
		}
		delete(installed, name)
	}
	for name := range installed {
		changes = append(changes, fileChange{File: textfile.File{Path: filepath.Join(dir, name)}, remove: true})
	}
	return append(changes, last...), nil
}

// installedFiles returns the text of our files in dir, by name. It looks only in
// the bridge's own subfolders, so a copy that the user keeps in another is safe.
func installedFiles(dir string) (map[string]string, error) {
	files := map[string]string{}
	for _, prefix := range subfolders() {
		children, _ := os.ReadDir(filepath.Join(dir, prefix)) // A missing folder has none.
		for _, child := range children {
			name := prefix + child.Name()
			file := filepath.Join(dir, name)
			data, _ := os.ReadFile(file) // What cannot be read is not ours.
			// Git on Windows checks a tracked bridge out with CRLF.
			text := strings.ReplaceAll(string(data), "\r\n", "\n")
			if strings.HasPrefix(text, header) && path.Ext(name) == ".ts" {
				files[name] = text
			} else if text != "" && isEmbedded(name) {
				return nil, problem.Problem{File: file, Message: "belongs to another extension of this name", Next: "rename its folder"}
			}
		}
	}
	return files, nil
}

// isEmbedded reports whether the bridge has a file or a folder of this name.
func isEmbedded(name string) bool {
	_, err := fs.Stat(embedded, "extension/"+name)
	return err == nil
}
