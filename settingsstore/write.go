package settingsstore

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Change gives a setting a text, or removes its key.
type Change struct {
	Key
	Text string
	// Unset removes the key. Use it only when the user asks. A program that no longer
	// needs a value should write an empty string.
	Unset bool
	// Secret makes the file private to its owner before it holds Text. A secret
	// cannot be written to the project's file.
	Secret bool
}

// errNeedsPrivacy restarts a write, with the file made private, when it turns out to
// contain a secret.
var errNeedsPrivacy = errors.New("the file must be private")

// Set writes one setting.
func (s *Store) Set(scope Scope, extension, id, text string) error {
	return s.Apply(scope, Change{Key: Key{extension, id}, Text: text})
}

// Unset removes a key from one scope's file, if it is there.
func (s *Store) Unset(scope Scope, extension, id string) error {
	return s.Apply(scope, Change{Key: Key{extension, id}, Unset: true})
}

// Apply makes all the changes in one write, or none of them. Of two changes
// to one key the last counts.
func (s *Store) Apply(scope Scope, changes ...Change) error {
	return s.Update(scope, func(*Layer) ([]Change, error) { return changes, nil })
}

// Update is like [Store.Apply] for changes that depend on what the file holds.
// It calls decide under the lock, perhaps more than once. decide must not
// write to the store.
func (s *Store) Update(scope Scope, decide func(current *Layer) ([]Change, error)) error {
	if scope != Project && scope != Global {
		return fmt.Errorf("the scope %q has no file to write", scope)
	}
	file := workspace.In(s.dirs, s.approval).ForWriting(s.file(scope))
	if private := backup.Of(s.dirs, s.file(scope)); private.Exists() {
		// Seen together with this write, an edit by hand could pass for an erasure.
		_ = private.Record(nil) // updateCopy reports a failure that matters.
	}
	changes, err := write(file, decide)
	if errors.Is(err, errNeedsPrivacy) {
		if scope == Project {
			return errors.New("a secret cannot be saved in the project's file")
		}
		file.Private = true
		changes, err = write(file, decide)
		if err == nil {
			err = settingsfile.MakePrivate(file.Path) // A write that changed no text has kept the mode.
		}
	}
	if err != nil || len(changes) == 0 {
		return err
	}
	return s.updateCopy(scope, changes)
}

// write makes the changes that decide returns, and returns them.
func write(file textfile.File, decide func(current *Layer) ([]Change, error)) (changes []Change, err error) {
	err = jsonfile.Update(file, func(document *jsonfile.Document) error {
		decided, err := decide(newLayer(new(*document), nil))
		if err != nil {
			return err
		}
		changes = lastForEachKey(decided)
		hasSecret := slices.ContainsFunc(changes, func(c Change) bool { return c.Secret && !c.Unset })
		if hasSecret && !file.Private {
			return errNeedsPrivacy
		}
		return edit(document, changes)
	})
	return changes, err
}

// updateCopy records a write in the file's private backup, if it has one. Pi's next
// start picks up new values anyway, so only a failure to record a removal is an error:
// the removal would look as if another program had erased the setting.
func (s *Store) updateCopy(scope Scope, changes []Change) error {
	var removed []backup.Key
	for _, change := range changes {
		if change.Unset {
			removed = append(removed, backup.Key(change.Key))
		}
	}
	private := backup.Of(s.dirs, s.file(scope))
	if err := private.Record(removed); err != nil && len(removed) > 0 && private.Exists() {
		p := problem.From(err)
		p.Message += ", so the setting is removed but restore would bring it back"
		return p
	}
	return nil
}

func edit(document *jsonfile.Document, changes []Change) error {
	var assignments []jsonfile.Assignment
	removed := map[Key]bool{}
	shrinking := map[string]bool{}
	for _, change := range changes {
		switch {
		case change.Unset:
			removed[change.Key] = true
			shrinking[change.Extension] = true
		case !utf8.ValidString(change.Text):
			return fmt.Errorf("the value for %s is not UTF-8 text", change.Key)
		default:
			path := []string{change.Extension, change.ID}
			assignments = append(assignments, jsonfile.Assignment{Path: path, Raw: rawjson.Quote(change.Text), KeepUnquoted: true})
		}
	}
	for extension := range shrinking {
		if section := document.Get(extension); section.IsObject() {
			document.RemoveFunc(section, func(member jsonfile.Value) bool { return removed[Key{extension, member.Key}] })
		}
	}
	return document.SetAll(assignments)
}

func lastForEachKey(changes []Change) []Change {
	var kept []Change
	places := map[Key]int{}
	for _, change := range changes {
		if place, repeated := places[change.Key]; repeated {
			kept[place] = change
			continue
		}
		places[change.Key] = len(kept)
		kept = append(kept, change)
	}
	return kept
}
