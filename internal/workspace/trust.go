package workspace

import (
	"path/filepath"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/textfile"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// HowToTrust is the next step wherever a project's file was skipped.
const HowToTrust = "trust the project: run extension-settings trust, or /trust in Pi"

// Trust says whether the project is trusted, and why.
type Trust struct {
	Trusted bool
	// Declined says that trust.json has a "no" for the folder, and not just no entry.
	Declined bool
	// Reason completes "the project is (not) trusted: ".
	Reason string
	// Problem is set if trust.json is malformed. No project is trusted then.
	Problem *problem.Problem
}

// Trust returns the answer as it is now, at the cost of one stat at most.
func (w *Workspace) Trust() Trust {
	trust := w.givenTrust()
	if trust.Trusted && w.trustWithheld.Load() {
		return Trust{Reason: "trust was saved while a tool was running, and you have not accepted that"}
	}
	return trust
}

// WithholdTrust says whether trust that is saved from now on has to wait for the person's acceptance.
func (w *Workspace) WithholdTrust(withheld bool) { w.trustWithheld.Store(withheld) }

// TrustedUnlessWithheld is [Workspace.Trusted] as it would be without [Workspace.WithholdTrust].
func (w *Workspace) TrustedUnlessWithheld() bool { return w.givenTrust().Trusted }

func (w *Workspace) givenTrust() Trust {
	switch w.Approval {
	case pi.Approved:
		if w.Revocable && w.SavedTrust().Declined {
			return w.SavedTrust()
		}
		return Trust{Trusted: true, Reason: "trust was given for this run"}
	case pi.NotApproved:
		return Trust{Reason: "trust was declined for this run"}
	}
	return w.SavedTrust()
}

// Trusted is short for Trust().Trusted.
func (w *Workspace) Trusted() bool { return w.Trust().Trusted }

// SavedTrust returns what Pi's trust.json says, whatever the flags of this run.
func (w *Workspace) SavedTrust() Trust { return w.savedTrust.Get() }

// parseTrust follows the closest entry for the project's real path or a parent.
func (w *Workspace) parseTrust(saved *jsonfile.Document, err error) Trust {
	if err != nil {
		return Trust{Reason: saved.Path() + " cannot be read", Problem: new(problem.From(err))}
	}
	for folder := paths.Resolve(w.Project); ; folder = filepath.Dir(folder) {
		if entry, ok := savedEntry(saved, folder); ok {
			return Trust{Trusted: entry.Bool(), Declined: !entry.Bool(), Reason: saved.Path() + " says so for " + folder}
		}
		if folder == filepath.Dir(folder) {
			return Trust{Reason: saved.Path() + " has no entry for it, and trust given for one Pi session cannot be seen from outside"}
		}
	}
}

// savedEntry returns the first decision for the folder. As in Pi, a key is a
// path, so a trailing slash makes no difference, and neither does case on a disk that ignores it.
func savedEntry(saved *jsonfile.Document, folder string) (jsonfile.Value, bool) {
	for _, entry := range saved.Root().Members() {
		key := filepath.Clean(entry.Key)
		if entry.IsBool() && isSameFolder(key, folder) {
			return entry, true
		}
	}
	return jsonfile.Value{}, false
}

func isSameFolder(key, folder string) bool {
	rest, inside := paths.CutFolder(filepath.ToSlash(folder), filepath.ToSlash(key))
	return inside && rest == ""
}

func (w *Workspace) trustFile() textfile.File {
	file := w.Global("trust.json")
	file.LockDir = true
	return file
}

// TrustedInside returns the folders in the project that trust.json trusts by entries of their own.
func (w *Workspace) TrustedInside() []string {
	saved, _ := jsonfile.Read(w.trustFile()) // A malformed file trusts nothing.
	var folders []string
	for _, entry := range saved.Root().Members() {
		below, inside := paths.CutFolder(filepath.ToSlash(filepath.Clean(entry.Key)), filepath.ToSlash(paths.Resolve(w.Project)))
		if inside && below != "" && entry.IsBool() && entry.Bool() {
			folders = append(folders, entry.Key)
		}
	}
	return folders
}

// SaveTrust saves a decision for the project in Pi's trust.json, as /trust
// does, and returns that file.
func (w *Workspace) SaveTrust(trusted bool) (path string, err error) {
	file := w.trustFile()
	return file.Path, jsonfile.Update(file, func(saved *jsonfile.Document) error {
		key := paths.Resolve(w.Project)
		if entry, ok := savedEntry(saved, key); ok {
			key = entry.Key
		}
		return saved.Set(strconv.FormatBool(trusted), key)
	})
}
