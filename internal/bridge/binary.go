package bridge

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// mostBinaries bounds each list of a binaryList.
const mostBinaries = 16

// A binaryList tells the installed bridge which binary to run. It is apart from
// the bridge's files, which people track and sync between machines. Each machine
// only adds to it, so two machines that share it do not rewrite it in turn.
//
// index.ts reads it, and runs the first of Packages and Paths that exists.
type binaryList struct {
	Version int `json:"version"`
	// Packages are binaries of the npm package. They come first so that pi update takes effect.
	Packages []string `json:"packages,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	// Stamps identify binaries together with the revision of their bridge. With a
	// binary that is listed here, Pi loads the bridge without waiting for a refresh.
	Stamps []string `json:"stamps,omitempty"`
}

func binaryListFile(dirs pi.Dirs) textfile.File { return dirs.Own("binaries.json") }

// changeBinaryList returns what saves the list after an edit, which is nothing if it is as it was.
func changeBinaryList(tx *textfile.Tx, dirs pi.Dirs, edit func(*binaryList) error) (fileChanges, error) {
	var list binaryList
	saved, err := jsonfile.ReadIn(tx, binaryListFile(dirs))
	if err != nil || saved.Root().Decode(&list) != nil {
		list = binaryList{} // index.ts searches the PATH then, and the list fills again.
	}
	list.Version = 1
	if err := edit(&list); err != nil {
		return nil, err
	}
	var edited jsonfile.Document
	if err := edited.Encode(list); err != nil {
		return nil, err
	}
	if sameJSON(edited.Content(), saved.Content()) {
		return nil, nil
	}
	return fileChanges{{File: binaryListFile(dirs), text: edited.Content()}}, nil
}

// addRunning lists this program and its stamp.
func (list *binaryList) addRunning() error {
	binary, err := executable()
	if err != nil {
		return err
	}
	if fromPackage := firstThatExists(list.Packages); paths.Same(fromPackage, binary) {
		binary = fromPackage
	} else {
		list.Paths = prefer(list.Paths, binary)
	}
	info, err := os.Stat(binary)
	if err != nil {
		return err
	}
	stamp := fmt.Sprintf("%s %d %d %s", binary, info.Size(), info.ModTime().Unix(), Revision())
	if !slices.Contains(list.Stamps, stamp) {
		list.Stamps = putFirst(list.Stamps, stamp)
	}
	return nil
}

// prefer makes binary the first path that exists on this machine.
func prefer(binaries []string, binary string) []string {
	if firstThatExists(binaries) == binary {
		return binaries
	}
	return putFirst(binaries, binary)
}

func putFirst(list []string, item string) []string {
	list = slices.DeleteFunc(list, func(other string) bool { return other == item })
	list = slices.Insert(list, 0, item)
	return list[:min(len(list), mostBinaries)]
}

func firstThatExists(binaries []string) string {
	for _, binary := range binaries {
		if _, err := os.Stat(binary); err == nil {
			return binary
		}
	}
	return ""
}

// executable returns the path by which to run this program later. It prefers
// the one on PATH, since package managers keep that and move its target.
func executable() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, name := range []string{Name, os.Args[0]} {
		found, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		found, err = filepath.Abs(found)
		if err == nil && paths.Same(found, running) {
			return found, nil
		}
	}
	return running, nil
}
