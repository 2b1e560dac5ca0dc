package menu

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A step is one saved change, and the change that takes it back.
type step struct {
	scope        settingsstore.Scope
	label        string
	made, revert settingsstore.Change
}

// quotedWidth is how much of a value a status quotes.
const quotedWidth = 24

func (m *model) say(format string, args ...any) {
	m.status = status{text: fmt.Sprintf(format, args...)}
}

func (m *model) fail(format string, args ...any) {
	m.status = status{text: fmt.Sprintf(format, args...), failed: true}
}

// editable reports whether the row can be saved in this scope, and says why not. The
// user hears of it before typing a value.
func (m *model) editable(r row) bool {
	layer := m.snapshot.Layer(m.scope)
	notText, holdsNoText := settingscheck.File(layer).NotText(r.Extension, r.ID)
	switch {
	case layer.Err() != nil:
		m.fail("The %s file cannot be edited until it is fixed.", m.scope)
	case r.IsSecret() && m.scope == settingsstore.Project:
		m.fail("A secret is never saved in the project: tab edits the global value.")
	case r.definition().GlobalOnly && m.scope == settingsstore.Project:
		m.fail("This setting is global only. Press tab to edit it.")
	case holdsNoText:
		m.fail("Line %d: %s; ^r removes it for good.", notText.Line, notText.Message)
	default:
		return true
	}
	return false
}

func (m *model) startEditing(r row) {
	if len(r.definition().Values) == 2 {
		m.cycle(r, 1)
	} else if m.editable(r) {
		m.editor = newEditor(r.definition(), r.startingText(m.scope))
		m.edited = r
	}
}

// finishEditing stays in the editor if the value cannot be saved.
func (m *model) finishEditing() {
	text := m.editor.text()
	if _, typed := m.editor.(*textEditor); typed {
		if err := m.edited.Check(m.scope, text); err != nil {
			m.fail("Not saved: %v.", err)
			return
		}
	}
	if m.save(m.edited, settingsstore.Change{Key: m.edited.Key, Text: text}) {
		m.editor = nil
	}
}

// cycle saves the next or the previous value of a choice.
func (m *model) cycle(r row, by int) {
	values := r.definition().Values
	if len(values) == 0 || !m.editable(r) {
		return
	}
	next := 0
	if place := indexOfValue(r.definition(), r.startingText(m.scope)); place >= 0 {
		next = (place + by + len(values)) % len(values)
	}
	change := settingsstore.Change{Key: r.Key, Text: values[next]}
	m.confirm(change, func() { m.save(r, change) })
}

// A question holds a change back until the user confirms it.
type question struct {
	warning string
	proceed func()
}

// confirm calls proceed at once, unless the change's section warns of it.
func (m *model) confirm(change settingsstore.Change, proceed func()) {
	section, _ := m.options.section(change.Extension)
	warning := ""
	if section.Warning != nil && !change.Unset {
		warning = section.Warning(change.ID, change.Text)
	}
	if warning == "" {
		proceed()
		return
	}
	m.question = &question{warning, proceed}
}

// answer takes only Y for yes, so that a second Enter confirms nothing.
func (m *model) answer(key keystroke) {
	asked := m.question
	m.question = nil
	if key.name != "" && strings.EqualFold(key.text, "y") {
		asked.proceed()
	} else {
		m.say("Nothing was changed.")
	}
}

func (m *model) reset(r row) {
	if layer := m.snapshot.Layer(m.scope); layer.Err() == nil && !layer.Has(r.Extension, r.ID) {
		m.say("%s has no %s value to reset.", r.label(), m.scope)
		return
	}
	m.save(r, settingsstore.Change{Key: r.Key, Unset: true})
}

func (m *model) save(r row, change settingsstore.Change) bool {
	done := step{scope: m.scope, label: r.label(), made: change}
	before := m.snapshot.Setting(r.Key)
	saved := m.write(m.scope, r.Key, func(current *settingsstore.Layer) ([]settingsstore.Change, error) {
		done.revert = stateOf(current, r.Key)
		return []settingsstore.Change{change}, nil
	})
	if !saved {
		return false
	}
	if done.revert != done.made {
		m.history = append(m.history, done)
	}
	m.say("%s%s", outcome(m.snapshot.Setting(r.Key), done), m.reloadAdvice(before))
	return true
}

// reloadAdvice returns a sentence to add if the value in force has changed, and
// a Pi that is running may not notice.
func (m *model) reloadAdvice(before registry.Setting) string {
	after := m.snapshot.Setting(before.Key)
	was, _ := before.InForce()
	is, _ := after.InForce()
	definition := cmp.Or(after.Definition, new(registry.Definition))
	section, builtin := m.options.section(after.Extension)
	switch {
	case was.Text == is.Text:
		return ""
	case section.Reload, definition.Reload != nil && *definition.Reload:
		return " Run /reload in Pi to apply it."
	case builtin, definition.Reload != nil, definition.ReadAs != "": // Package adapter reads at each use.
		return ""
	}
	return " The extension may need /reload in Pi to see it."
}

// stateOf returns the change that would give a key what it has in the layer.
func stateOf(layer *settingsstore.Layer, key settingsstore.Key) settingsstore.Change {
	text, ok := layer.Get(key.Extension, key.ID)
	return settingsstore.Change{Key: key, Text: text, Unset: !ok}
}

func outcome(setting registry.Setting, done step) string {
	said := fmt.Sprintf("Saved to the %s file", done.scope)
	if done.made.Unset {
		said = fmt.Sprintf("Removed from the %s file", done.scope)
	}
	inForce, ok := setting.InForce()
	switch {
	case !ok, inForce.Origin == done.scope:
		return said + "."
	case inForce.Origin == settingsstore.Project && !done.made.Unset:
		return fmt.Sprintf("%s, but the project's %s hides it.", said, showStored(setting, inForce.Text, quotedWidth))
	}
	return fmt.Sprintf("%s; the %s value %s applies.", said, inForce.Origin, showStored(setting, inForce.Text, quotedWidth))
}

func (m *model) undo() {
	if len(m.history) == 0 {
		m.say("Nothing to undo.")
		return
	}
	last := m.history[len(m.history)-1]
	m.confirm(last.revert, func() { m.revert(last) })
}

// revert undoes a change, unless another program has changed the setting since.
func (m *model) revert(last step) {
	before := m.snapshot.Setting(last.made.Key)
	changedElsewhere := false
	saved := m.write(last.scope, last.made.Key, func(current *settingsstore.Layer) ([]settingsstore.Change, error) {
		changedElsewhere = stateOf(current, last.made.Key) != last.made
		if changedElsewhere {
			return nil, nil
		}
		return []settingsstore.Change{last.revert}, nil
	})
	if !saved {
		return
	}
	m.history = m.history[:len(m.history)-1]
	m.list.goTo(last.made.Key)
	if changedElsewhere {
		m.fail("Not undone: %s has been changed elsewhere since.", last.label)
	} else {
		m.say("Undid the change to %s in the %s file.%s", last.label, last.scope, m.reloadAdvice(before))
	}
}

// write saves a change and updates its row at once. Other rows are updated by the
// watcher.
func (m *model) write(scope settingsstore.Scope, key settingsstore.Key, decide func(*settingsstore.Layer) ([]settingsstore.Change, error)) bool {
	isSecret := m.registry.Read().Setting(key).IsSecret()
	err := m.registry.Store().Update(scope, func(current *settingsstore.Layer) ([]settingsstore.Change, error) {
		changes, err := decide(current)
		for i := range changes {
			changes[i].Secret = isSecret
		}
		return changes, err
	})
	m.snapshot = m.registry.Read()
	if err != nil || !m.list.update(m.snapshot.Setting(key)) {
		m.show(contentsOf(m.snapshot, m.options))
	}
	if err != nil {
		m.fail("Not saved. %s", m.describe(problem.From(err)))
	}
	return err == nil
}

// describe names a scope's file by its scope: the path would fill the line.
func (m *model) describe(p registry.Problem) string {
	for _, scope := range []settingsstore.Scope{settingsstore.Global, settingsstore.Project} {
		if p.File != m.registry.Store().Path(scope) {
			continue
		}
		place := fmt.Sprintf("The %s file ", scope)
		if p.Line > 0 {
			place = fmt.Sprintf("The %s file, line %d, column %d: ", scope, p.Line, p.Column)
		}
		p.File = ""
		return place + p.Error()
	}
	return p.Error()
}
