package bridge

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// Uninstall takes back what [Install] did, in one transaction, and keeps what
// the user has changed since. It reports whether there was anything to take back.
func Uninstall(dirs pi.Dirs) (found bool, err error) { return uninstall(dirs, nil) }

func uninstall(dirs pi.Dirs, trace func(string) error) (found bool, err error) {
	err = textfile.Transact(func(tx *textfile.Tx) (err error) {
		tx.Trace = trace
		found, err = planUninstall(tx, dirs)
		return err
	})
	if err != nil {
		return false, err
	}
	_ = os.Remove(dirs.Own("store-cache.json").Path) // It would lead defineSettings to the binary.
	if left, _ := os.ReadDir(dirs.OwnFolder()); len(left) == 1 && left[0].Name() == ".gitignore" {
		_ = os.Remove(dirs.Own(".gitignore").Path) // With nothing else left, it has nothing to keep out.
	}
	var folders []string // Each comes before the folder that holds it.
	for _, prefix := range slices.Backward(subfolders()) {
		folders = append(folders, filepath.Join(folder, prefix))
	}
	folders = append(folders, filepath.Dir(permsys.PolicyFile), filepath.Dir(folder), Name)
	for _, name := range folders {
		path := dirs.Global(name).Path
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path) // This fails, as it should, while the user has anything there.
		}
	}
	return found, nil
}

func planUninstall(tx *textfile.Tx, dirs pi.Dirs) (found bool, err error) {
	saved, err := jsonfile.ReadIn(tx, recordFile(dirs))
	r, err := decodeRecord(saved, err)
	if err != nil {
		return false, err
	}
	installed, err := installedFiles(dirs.Global(folder).Path)
	if err != nil {
		return false, err
	}
	found = len(r.Edits) > 0 || r.Unfinished != nil || len(installed) > 0

	var changes fileChanges
	for _, name := range slices.Backward(editedFiles) {
		f := openUserFile(tx, dirs, name, &r)
		edited := found && name == pi.SettingsFile || slices.ContainsFunc(r.Edits, func(e edit) bool { return e.File == name })
		if !edited {
			continue
		}
		if err := f.takeBackAll(); err != nil {
			return false, err
		}
		changes = append(changes, f.changes()...)
	}

	// Removing a file that is not there still clears up after an install that
	// was killed before it replaced anything.
	maps.Insert(installed, sources)
	delete(installed, entryName)
	for _, name := range append([]string{entryName}, slices.Sorted(maps.Keys(installed))...) {
		changes = append(changes, fileChange{File: dirs.Global(folder + "/" + name), remove: true})
	}
	changes = append(changes, fileChange{File: binaryListFile(dirs), remove: true}, fileChange{File: recordFile(dirs), remove: true})
	return found, changes.write(tx)
}
