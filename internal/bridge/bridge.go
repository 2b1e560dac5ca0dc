// Package bridge holds the TypeScript extension through which Pi reaches the
// product, and installs it.
//
// Installing twice changes nothing, uninstalling takes back exactly what
// installing did, and an installed bridge follows the binary when that changes.
package bridge

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

//go:embed extension/*.ts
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

// sources yields the name and text of each embedded file.
func sources(yield func(name, text string) bool) {
	paths, _ := fs.Glob(embedded, "extension/*") // Embedded files cannot fail to be read.
	for _, file := range paths {
		text, _ := embedded.ReadFile(file)
		if !yield(path.Base(file), string(text)) {
			return
		}
	}
}

// Revision identifies the bridge in this binary. The protocol between a bridge
// and a host is private, so the two must be of one revision.
func Revision() string {
	sum := crc32.NewIEEE()
	for name, text := range sources {
		fmt.Fprint(sum, name, text)
	}
	return fmt.Sprintf("%08x", sum.Sum32())
}

// Entry returns the path of the installed bridge, as Pi's -e takes it.
func Entry(dirs pi.Dirs) string { return dirs.Global(entry).Path }

// Write puts this binary's bridge into dir, and returns its entry. Files that
// are up to date are not touched.
func Write(dir string) (string, error) {
	fill, err := placeholders()
	if err != nil {
		return "", err
	}
	stale, err := installedFiles(dir)
	if err != nil {
		return "", err
	}
	for name, text := range sources {
		text = header + fill.Replace(text)
		if stale[name] != text {
			if err := (textfile.File{Path: filepath.Join(dir, name)}).Write(text); err != nil {
				return "", err
			}
		}
		delete(stale, name)
	}
	return filepath.Join(dir, entryName), removeFiles(dir, stale)
}

// placeholders fills in what the bridge must know of this binary.
func placeholders() (*strings.Replacer, error) {
	binary, err := executable()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(binary)
	if err != nil {
		return nil, err
	}
	stamp := fmt.Sprint(info.Size(), info.ModTime().Unix())
	return strings.NewReplacer(`"{{binary}}"`, rawjson.Quote(binary), "{{stamp}}", stamp, "{{revision}}", Revision()), nil
}

// installedFiles returns the text of our files in dir, by name.
func installedFiles(dir string) (map[string]string, error) {
	files := map[string]string{}
	children, _ := os.ReadDir(dir) // A missing folder has none.
	for _, child := range children {
		file := filepath.Join(dir, child.Name())
		text, _ := os.ReadFile(file) // What cannot be read is not ours.
		if strings.HasPrefix(string(text), header) && path.Ext(file) == ".ts" {
			files[child.Name()] = string(text)
		} else if _, err := fs.Stat(embedded, "extension/"+child.Name()); err == nil && len(text) > 0 {
			return nil, problem.Problem{File: file, Message: "belongs to another extension of this name", Next: "rename its folder"}
		}
	}
	return files, nil
}

func removeFiles(dir string, files map[string]string) error {
	for name := range files {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}

// executable returns the path by which to run this program later. It prefers
// the one on PATH, since package managers keep that and move its target.
func executable() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, name := range []string{Name, os.Args[0]} {
		if found, err := exec.LookPath(name); err == nil && sameFile(found, running) {
			return filepath.Abs(found)
		}
	}
	return running, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
