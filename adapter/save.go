package adapter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A Change is one part of a save. Its id names a setting or, as "ID.NAME", one
// entry of an [Entries].
type Change struct {
	id string
	// text returns the new text, before it is checked. It is nil for Clear.
	text func(serializer) (string, error)
}

// Set declares a value, whose type must be that of the setting or entry. A
// number may be of any type, if the setting's type holds it exactly. A
// [Duration] takes only a time.Duration, since a bare number has no unit.
func Set(id string, value any) Change {
	return Change{id, func(s serializer) (string, error) { return s.encode(value) }}
}

// SetText declares a value from the text that a person typed for it.
func SetText(id, text string) Change {
	return Change{id, func(serializer) (string, error) { return text, nil }}
}

// Clear writes the empty value: [] for a list, {} for a map, and otherwise the
// empty string, which for any type but [String] and [Selection] counts as no
// value. The key stays.
// For an entry, it removes that entry from what the scope declares.
func Clear(id string) Change { return Change{id: id} }

// Save makes the changes in one scope's file, all in one write or none of
// them. An extension saves into [Project]; [Global] is for its operator to ask.
func (a *Adapter[T]) Save(scope Scope, changes ...Change) error {
	return a.store.Update(scope, func(current *settingsstore.Layer) ([]settingsstore.Change, error) {
		d := draft{table: a.table, scope: scope, current: current}
		for _, change := range changes {
			if err := d.add(change); err != nil {
				return nil, err
			}
		}
		return d.changes, nil
	})
}

// A draft is a save that is being put together over a scope's current content.
type draft struct {
	table
	scope   Scope
	current *settingsstore.Layer
	changes []settingsstore.Change
}

func (d *draft) add(change Change) error {
	f, entry, err := d.find(change.id)
	switch {
	case err != nil:
		return err
	case (f.GlobalOnly || f.Secret) && d.scope == Project:
		return d.refuse(f, registry.ErrGlobalOnly)
	case entry != "":
		return d.addEntry(f, entry, change)
	}
	text := f.cleared
	if change.text != nil {
		text, err = f.accept(change)
		if err != nil {
			return d.refuse(f, err)
		}
	}
	d.changes = append(d.changes, settingsstore.Change{Key: d.key(f.ID), Text: text, Secret: f.Secret})
	return nil
}

func (f field) accept(change Change) (string, error) {
	text, err := change.text(f)
	if err != nil {
		return "", err
	}
	if f.ReadAs != registry.String && f.ReadAs != registry.Selection && strings.TrimSpace(text) == "" {
		return "", errors.New("empty text is not " + f.Accepts())
	}
	if err := f.Check(text); err != nil {
		return "", err
	}
	return f.normalize(text)
}

func (d *draft) addEntry(f field, name string, change Change) error {
	var raw string
	if change.text != nil {
		text, err := change.text(f.entry(name))
		if err == nil {
			raw, err = f.entry(name).normalize(text)
		}
		if err != nil {
			return d.refuse(f, settingscheck.Within("."+name, err))
		}
	}
	key := d.key(f.ID)
	before, err := d.text(key)
	if err != nil {
		return err
	}
	after, err := withEntry(before, name, raw)
	if err != nil {
		message := fmt.Sprintf("%s: %v, so one entry of it cannot be changed", key, err)
		return settingscheck.File(d.current).ProblemAt(key.Extension, key.ID, message, "correct it, or clear it whole")
	}
	if after != before {
		d.changes = append(d.changes, settingsstore.Change{Key: key, Text: after})
	}
	return nil
}

// text returns what a key will hold after the changes so far. It fails for an
// object written without quotes, whose entries a save would lose.
func (d *draft) text(key settingsstore.Key) (text string, err error) {
	if p, found := settingscheck.File(d.current).NotText(key.Extension, key.ID); found {
		err = p
	}
	text, _ = d.current.Get(key.Extension, key.ID)
	for _, change := range d.changes {
		if change.Key == key {
			text = change.Text
			err = nil
		}
	}
	return text, err
}

func (d *draft) refuse(f field, err error) error {
	return settingscheck.Refusal(d.key(f.ID), err, "nothing was saved")
}

// find returns the setting that an id names, and the entry if it names one.
func (t table) find(id string) (found field, entry string, err error) {
	var ids []string
	for _, f := range t.fields {
		if f.ID == id {
			return f, "", nil
		}
		if name, ok := strings.CutPrefix(id, f.ID+"."); ok && f.entry != nil {
			found = f
			entry = name
		}
		ids = append(ids, f.ID)
	}
	if entry == "" {
		err = Problem{Message: fmt.Sprintf("%s has no setting %q", t.name, id), Next: "use one of " + strings.Join(ids, ", ")}
	}
	return found, entry, err
}
