// Package menu is the terminal menu for the settings.
//
// Each row shows the value in force, where it comes from and what it hides.
// Typing only searches; each change is saved at once and can be undone; a
// malformed file is never written; and no text from a file or a definition
// reaches the terminal with its control characters.
package menu

import (
	"context"
	"errors"
	"io"

	tea "charm.land/bubbletea/v2"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

// Options configures the menu.
type Options struct {
	// Scope is the one that is edited first.
	Scope settingsstore.Scope
	// Builtin are the product's own sections, which follow the user's extensions.
	Builtin []Section
}

// A Section says how to present the settings stored under one name.
type Section struct {
	Extension, Heading string
	// SetCommand, if set, is the command that takes a hidden setting's id and value.
	SetCommand string
	// Reload says that a change counts only after Pi's /reload.
	Reload bool
	// Warning, if set, returns what to confirm before a setting gets a value, or "".
	Warning func(id, text string) string
}

// section returns the section for an extension, and whether it is built in.
func (o Options) section(extension string) (Section, bool) {
	for _, section := range o.Builtin {
		if section.Extension == extension {
			return section, true
		}
	}
	return Section{Extension: extension}, false
}

// Run shows the menu on a terminal, until the user leaves it or ctx ends.
func Run(ctx context.Context, settings *registry.Registry, options Options, input io.Reader, output io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	program := tea.NewProgram(newModel(settings, options), tea.WithInput(input), tea.WithOutput(output), tea.WithoutSignalHandler())
	go func() {
		for snapshot, err := range watch.Snapshots(ctx, settings) {
			if err != nil {
				program.Send(watchFailure{err})
			} else {
				program.Send(contentsOf(snapshot, options))
			}
		}
	}()
	// Unlike tea.WithContext, this lets the program restore the terminal in order.
	defer context.AfterFunc(ctx, program.Quit)()
	if _, err := program.Run(); !errors.Is(err, tea.ErrInterrupted) {
		return err
	}
	return nil
}

// A watchFailure is why changes cannot be followed.
type watchFailure struct{ err error }

type model struct {
	registry *registry.Registry
	options  Options
	snapshot registry.Snapshot
	// scope is the one that edits go to.
	scope settingsstore.Scope
	// projectFile is the file that an edit of the project changes, after any link.
	projectFile string
	list        list
	search      input
	// editor is nil unless a value is being edited, and then edited is its row.
	editor editor
	edited row
	// question is nil unless a change is waiting for the user to confirm it.
	question *question
	history  []step
	status   status

	width, height int
}

// A status is the answer to the last key.
type status struct {
	text   string
	failed bool
}

func newModel(settings *registry.Registry, options Options) *model {
	m := &model{registry: settings, options: options, scope: options.Scope}
	m.show(contentsOf(settings.Read(), options))
	return m
}

func (m *model) show(r contents) {
	m.snapshot = r.snapshot
	m.list.rows = r.rows
	m.list.hidden = r.hidden
	m.list.widestLabel = r.widestLabel
	m.projectFile = m.registry.Store().RealPath(settingsstore.Project)
	m.list.refresh(m.list.cursor)
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.width = message.Width
		m.height = message.Height
	case contents:
		if message.snapshot == m.registry.Read() { // If not, a newer one is on its way.
			m.show(message)
		}
	case watchFailure:
		m.fail("Changes made elsewhere will not appear: %v", message.err)
	case tea.KeyPressMsg:
		return m, m.press(keystroke{name: message.String(), text: message.Text})
	case tea.PasteMsg:
		return m, m.press(pasted(message.Content))
	}
	return m, nil
}

func (m *model) press(key keystroke) tea.Cmd {
	m.status = status{}
	switch {
	case key.name == "ctrl+c":
		return tea.Quit
	case m.question != nil:
		m.answer(key)
	case key.name == "esc" && m.editor == nil && m.search.text() == "":
		return tea.Quit
	case m.editor != nil:
		m.pressInEditor(key)
	default:
		m.pressInList(key)
	}
	return nil
}

func (m *model) pressInEditor(key keystroke) {
	switch key.name {
	case "esc":
		m.editor = nil
	case "enter":
		m.finishEditing()
	default:
		m.editor.press(key)
	}
}

func (m *model) pressInList(key keystroke) {
	if cursor, ok := key.navigate(m.list.cursor, len(m.list.found), m.list.page); ok {
		m.list.cursor = cursor
		return
	}
	switch key.name {
	case "tab", "shift+tab":
		m.switchScope()
	case "enter":
		m.onRow(m.startEditing)
	case "right":
		m.onRow(func(r row) { m.cycle(r, 1) })
	case "left":
		m.onRow(func(r row) { m.cycle(r, -1) })
	case "ctrl+r":
		m.onRow(m.reset)
	case "ctrl+z":
		m.undo()
	case "esc":
		m.search = input{}
	default:
		m.search.press(key)
	}
	m.list.search(m.search.text())
}

func (m *model) switchScope() {
	if m.scope == settingsstore.Global {
		m.scope = settingsstore.Project
	} else {
		m.scope = settingsstore.Global
	}
}

func (m *model) onRow(act func(row)) {
	if selected, ok := m.list.selected(); ok {
		act(selected)
	}
}
