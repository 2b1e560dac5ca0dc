package bridge

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/pi"
)

// Uninstall takes back what [Install] did, and keeps settings, policies,
// servers and sign-ins. It reports whether there was anything to take back.
func Uninstall(dirs pi.Dirs) (found bool, err error) {
	dir := dirs.Global(folder).Path
	files, err := installedFiles(dir)
	if err != nil {
		return false, err
	}
	if _, err := os.Stat(recordFile(dirs).Path); err != nil && len(files) == 0 {
		return false, nil
	}
	var r record
	var emptied bool
	if err := editPiSettings(dirs, func(s piSettings) error {
		err := s.takeBackAll()
		r, emptied = *s.record, s.record.MadeFile && len(s.Root().Members()) == 0
		return err
	}); err != nil {
		return false, err
	}
	err = errors.Join(unsetSwitches(dirs, r.Switches), removeFiles(dir, files), os.Remove(recordFile(dirs).Path))
	if info, statErr := os.Lstat(dirs.Global(pi.SettingsFile).Path); emptied && statErr == nil && info.Mode().IsRegular() {
		err = errors.Join(err, os.Remove(dirs.Global(pi.SettingsFile).Path))
	}
	for _, folder := range []string{dir, filepath.Dir(dir), dirs.Own("").Path} {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			_ = os.Remove(folder) // This fails, as it should, while the user has anything there.
		}
	}
	return true, err
}

func (s piSettings) takeBackAll() error {
	for _, text := range slices.Clone(s.record.Entries) {
		s.takeBack(text)
	}
	s.remove(entry)
	if s.record.MadeList && len(s.entries()) == 0 {
		s.Delete("extensions")
	}
	for source, former := range maps.Clone(s.record.Packages) {
		if err := s.switchBackOn(source, former); err != nil {
			return err
		}
	}
	return nil
}
