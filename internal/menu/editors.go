package menu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// An editor works on one value. Enter and Escape are the menu's to handle.
type editor interface {
	press(keystroke)
	// text returns the value as it would be saved.
	text() string
	// view returns the lines, and the text cursor's column on the first or -1.
	view(width, height int) (lines []string, cursor int)
	hints() []hint
}

func newEditor(definition *registry.Definition, text string) editor {
	switch {
	case len(definition.Values) > 0:
		return &choiceEditor{values: definition.Values, cursor: max(indexOfValue(definition, text), 0)}
	case len(definition.Options) > 0:
		return newSelectionEditor(definition.Options, text)
	}
	return &textEditor{input: input{before: text}, accepts: definition.Accepts(), isSecret: definition.Secret}
}

// indexOfValue returns the index of text in a choice's values, or -1. A
// boolean may be stored in any case.
func indexOfValue(definition *registry.Definition, text string) int {
	if definition.ReadAs == registry.Boolean {
		text = strings.ToLower(strings.TrimSpace(text))
	}
	return slices.Index(definition.Values, text)
}

// editorPage is how far the page keys go within an editor.
const editorPage = 10

// window returns the lines around the cursor that fit.
func window(count, cursor, height int, line func(i int) string) []string {
	var lines []string
	first := max(min(cursor-height/2, count-height), 0)
	for i := first; i < min(first+height, count); i++ {
		lines = append(lines, pointer(i == cursor)+line(i))
	}
	return lines
}

// A textEditor is for free text and for numbers.
type textEditor struct {
	input
	accepts  string
	isSecret bool
}

func (e *textEditor) view(width, _ int) ([]string, int) {
	shown := e.input
	if e.isSecret {
		shown.before = strings.Repeat("*", utf8.RuneCountInString(e.before))
		shown.after = strings.Repeat("*", utf8.RuneCountInString(e.after))
	}
	line, cursor := shown.view(width - 2)
	return append([]string{pointer(true) + line, ""}, wrap("Takes "+e.accepts+".", faint, width, 2)...), 2 + cursor
}

func (e *textEditor) hints() []hint { return []hint{{"^u", "clear"}} }

// A choiceEditor picks one of a list.
type choiceEditor struct {
	values []string
	cursor int
}

func (e *choiceEditor) press(key keystroke) {
	e.cursor, _ = key.navigate(e.cursor, len(e.values), editorPage)
}

func (e *choiceEditor) text() string { return e.values[e.cursor] }

func (e *choiceEditor) view(width, height int) ([]string, int) {
	return window(len(e.values), e.cursor, height, func(i int) string {
		return highlight(showValue(e.values[i], width-2), i == e.cursor)
	}), -1
}

func (e *choiceEditor) hints() []hint { return []hint{{"↑↓", "choose"}} }

func highlight(text string, selected bool) string {
	if selected {
		return reversed.on(text)
	}
	return text
}

// A selectionEditor picks several options and their order. The chosen ones
// come first, in that order.
type selectionEditor struct {
	options        []registry.Option
	chosen, cursor int
}

// newSelectionEditor keeps stored ids that are not on offer: the extension that
// offers one may only be missing for now.
func newSelectionEditor(offered []registry.Option, text string) *selectionEditor {
	e := &selectionEditor{options: slices.Clone(offered)}
	for _, id := range registry.SplitSelection(text) {
		place := slices.IndexFunc(e.options, func(o registry.Option) bool { return o.ID == id })
		if place < 0 {
			place = len(e.options)
			e.options = append(e.options, registry.Option{ID: id, Label: id + " (not on offer)"})
		}
		if place >= e.chosen {
			e.move(place, e.chosen)
			e.chosen++
		}
	}
	e.cursor = 0
	return e
}

// move takes an option to another place, and the cursor with it.
func (e *selectionEditor) move(from, to int) {
	option := e.options[from]
	e.options = slices.Insert(slices.Delete(e.options, from, from+1), to, option)
	e.cursor = to
}

func (e *selectionEditor) press(key keystroke) {
	switch key.name {
	case "space":
		e.toggle()
	case "left", "shift+up", "alt+up":
		e.reorder(e.cursor - 1)
	case "right", "shift+down", "alt+down":
		e.reorder(e.cursor + 1)
	default:
		e.cursor, _ = key.navigate(e.cursor, len(e.options), editorPage)
	}
}

func (e *selectionEditor) toggle() {
	if e.cursor < e.chosen {
		e.chosen--
		e.move(e.cursor, e.chosen)
	} else {
		e.move(e.cursor, e.chosen)
		e.chosen++
	}
}

func (e *selectionEditor) reorder(to int) {
	if e.cursor < e.chosen && to >= 0 && to < e.chosen {
		e.move(e.cursor, to)
	}
}

func (e *selectionEditor) text() string {
	ids := make([]string, e.chosen)
	for i := range ids {
		ids[i] = e.options[i].ID
	}
	return strings.Join(ids, ",")
}

func (e *selectionEditor) view(width, height int) ([]string, int) {
	return window(len(e.options), e.cursor, height, func(i int) string {
		box := faint.on("[ ]")
		if i < e.chosen {
			box = fmt.Sprintf("[%d]", i+1)
		}
		return pad(box, 5) + highlight(showText(cmp.Or(e.options[i].Label, e.options[i].ID), width-7), i == e.cursor)
	}), -1
}

func (e *selectionEditor) hints() []hint {
	return []hint{{"↑↓", "move"}, {"space", "pick"}, {"←→", "reorder"}}
}
