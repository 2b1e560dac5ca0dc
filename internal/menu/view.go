package menu

import (
	"fmt"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

const (
	margin = " "
	// widest keeps a row's value near its label on a very wide terminal.
	widest = 120
	// leastBody is the height that the list keeps while details give way.
	leastBody = 5
)

// View draws a header, a body that is the list or an editor, and a footer.
func (m *model) View() tea.View {
	view := tea.View{AltScreen: true}
	if m.width == 0 || m.height == 0 {
		return view
	}
	width := max(min(m.width, widest)-2*len(margin), 10)
	prompt, column := m.prompt(width)
	header := append(m.header(width), prompt, rule("", width))
	footer := m.footer(width, m.height-len(header)-leastBody)
	height := max(m.height-len(header)-len(footer), 1)
	var body []string
	line := len(header) - 2
	switch {
	case m.question != nil:
		body = wrap(m.question.warning, alarm, width, height)
		column = -1
	case m.editor != nil:
		body, column = m.editor.view(width, height)
		line = len(header)
	default:
		body = m.listView(width, height)
	}
	lines := fill(slices.Concat(header, fill(body, height), footer), m.height)
	for i := range lines {
		lines[i] = margin + cut(strings.TrimRight(lines[i], " "), width)
	}
	view.Content = strings.Join(lines, "\n")
	if column >= 0 {
		view.Cursor = tea.NewCursor(len(margin)+column, line)
		view.Cursor.Shape = tea.CursorBar
	}
	return view
}

func rule(title string, width int) string {
	if title != "" {
		title = "── " + title + " "
	}
	return faint.on(title + strings.Repeat("─", max(width-widthOf(title), 0)))
}

func (m *model) header(width int) []string {
	env := workspace.Env(os.Environ())
	path := env.ShortenHome(m.registry.Store().Path(m.scope))
	if m.scope == settingsstore.Project && m.projectFile != m.registry.Store().Path(m.scope) {
		path = "a link to " + env.ShortenHome(m.projectFile)
	}
	lines := []string{
		spread(bold.on("Extension settings"), m.tab(settingsstore.Global)+m.tab(settingsstore.Project), width),
		scopeStyle(m.scope).on(cutLeft(printable.Line(path), width)),
	}
	for _, p := range settingscheck.Malformed(m.snapshot) {
		lines = append(lines, wrap("! "+m.describe(p), alarm, width, 3)...)
	}
	return lines
}

func (m *model) tab(scope settingsstore.Scope) string {
	if scope == m.scope {
		return scopeStyle(scope).and(reversed).on("[" + string(scope) + "]")
	}
	return faint.on(" " + string(scope) + " ")
}

// prompt returns the search and its cursor's column, or what is being edited.
func (m *model) prompt(width int) (line string, cursor int) {
	if m.editor != nil {
		return faint.on(showValue(m.edited.Extension, width/3)+" › ") + bold.on(showText(m.edited.label(), width)), -1
	}
	const lead = "Search: "
	count := fmt.Sprintf("%d/%d", min(m.list.cursor+1, len(m.list.found)), len(m.list.found))
	line, cursor = m.search.view(width - len(lead) - len(gap) - len(count))
	if line == "" {
		line = faint.on("just type")
	}
	return spread(lead+line, faint.on(count), width), len(lead) + cursor
}

func (m *model) listView(width, height int) []string {
	switch {
	case len(m.list.foundHidden) > 0 && len(m.list.found) == 0:
		return m.hiddenSettingsHelp(width, height)
	case len(m.list.foundHidden) > 0 && height > leastBody:
		note := "Not in the menu: " + showIDs(m.list.foundHidden, width)
		return append(fill(m.list.view(width, height-1), height-1), faint.on(cut(note, width)))
	case len(m.list.rows) == 0:
		return wrap("No settings yet. Extensions register theirs when Pi starts.", faint, width, height)
	case len(m.list.found) == 0:
		return wrap("No setting matches. Esc clears the search.", faint, width, height)
	}
	return m.list.view(width, height)
}

func showIDs(rows []*row, width int) string {
	var ids []string
	for _, r := range rows[:min(len(rows), width)] {
		ids = append(ids, showValue(r.ID, width))
	}
	return strings.Join(ids, ", ")
}

// hiddenSettingsHelp answers a search that finds only hidden settings.
func (m *model) hiddenSettingsHelp(width, height int) []string {
	var lines []string
	for _, r := range m.list.foundHidden[:min(len(m.list.foundHidden), height)] {
		section, _ := m.options.section(r.Extension)
		command := fmt.Sprintf("extension-settings set --%s %s", m.scope, printable.ShellArgument(r.Extension))
		if section.SetCommand != "" {
			command = fmt.Sprintf("%s --%s", section.SetCommand, m.scope)
		}
		command += " " + printable.ShellArgument(r.ID) + " VALUE"
		sentence := fmt.Sprintf("%s is not in the menu. Edit it in the file above, or in a shell:", showValue(r.ID, width))
		lines = slices.Concat(lines, wrap(sentence, plain, width, 3), wrap(command, bold, width, 3), []string{""})
	}
	return lines
}

// footer has one height whichever row is selected, so that the list stays put.
func (m *model) footer(width, room int) []string {
	hints := hintLines(m.hints(), width)
	said := 2
	if width < narrowBelow {
		said = 3
	}
	r, ok := m.list.selected()
	if m.editor != nil {
		r = row{Setting: m.snapshot.Setting(m.edited.Key)}
		ok = true
	}
	title := ""
	values := ""
	text := ""
	if ok {
		title = showValue(r.ID, width-5)
		values = r.valuesLine(width)
		text = r.explanation(width)
	}
	lines := []string{rule(title, width)}
	if room >= len(hints)+said+2 {
		lines = append(lines, values)
	} else {
		said = max(min(said, room-len(hints)-1), 1)
	}
	return slices.Concat(lines, fill(m.statusOr(text, width, said), said), hints)
}

func (m *model) statusOr(text string, width, height int) []string {
	switch {
	case m.status.failed:
		return wrap("! "+m.status.text, alarm, width, height)
	case m.status.text != "":
		return wrap(m.status.text, bold, width, height)
	}
	return wrap(text, plain, width, height)
}

func (m *model) hints() []hint {
	if m.question != nil {
		return []hint{{"y", "confirm"}, {"any other key", "cancel"}}
	}
	if m.editor != nil {
		return append(m.editor.hints(), hint{"enter", "save"}, hint{"esc", "cancel"})
	}
	leave := hint{"esc", "close"}
	if m.search.text() != "" {
		leave.action = "clear"
	}
	return []hint{{"↑↓", "move"}, {"enter", "change"}, {"tab", "scope"}, {"^r", "reset"}, {"^z", "undo"}, leave}
}
