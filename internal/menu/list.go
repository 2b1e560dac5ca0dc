package menu

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A list holds the rows, the result of the search and the scroll position. Drawing it
// takes time only for the rows on screen.
type list struct {
	rows, hidden []row
	widestLabel  int
	query        string
	found        []*row
	// foundHidden are the hidden settings whose names match the search.
	foundHidden []*row
	// cursor and top are places in found; page is how many rows were last drawn.
	cursor, top, page int
}

// contents are a snapshot with its rows. They are built in the watcher's goroutine, so
// that a keystroke never waits for thousands of rows.
type contents struct {
	snapshot     registry.Snapshot
	rows, hidden []row
	widestLabel  int
}

// contentsOf lists the user's extensions by name, and then the built-in sections.
func contentsOf(snapshot registry.Snapshot, options Options) contents {
	read := contents{snapshot: snapshot}
	for _, extension := range snapshot.Extensions() {
		if section, builtin := options.section(extension); !builtin {
			read.add(section)
		}
	}
	for _, section := range options.Builtin {
		read.add(section)
	}
	return read
}

func (read *contents) add(section Section) {
	const widestMeasured = 60
	for _, setting := range read.snapshot.Settings(section.Extension) {
		r := newRow(setting, section.Heading)
		if isHidden(read.snapshot, setting) {
			read.hidden = append(read.hidden, r)
			continue
		}
		read.rows = append(read.rows, r)
		if len(r.label()) > read.widestLabel {
			read.widestLabel = max(read.widestLabel, widthOf(showText(r.label(), widestMeasured)))
		}
	}
}

// isHidden reports whether a setting is data, and not for a person to edit here:
// one defined as hidden, or a JSON list or object that an extension stores
// beside the settings that it registers.
func isHidden(snapshot registry.Snapshot, setting registry.Setting) bool {
	if setting.Definition != nil {
		return setting.Definition.Hidden
	}
	inForce, _ := setting.InForce()
	text := strings.TrimSpace(inForce.Text)
	structured := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	return structured && len(snapshot.Definitions(setting.Extension)) > 0 && rawjson.Valid(text)
}

// update gives one row its new values. It fails if a row has to come or go.
func (l *list) update(setting registry.Setting) bool {
	place := slices.IndexFunc(l.rows, func(r row) bool { return r.Key == setting.Key })
	if place < 0 || len(setting.Values) == 0 {
		return false
	}
	l.rows[place].Setting = setting
	return true
}

// search puts the cursor on the first match. Clearing it keeps the setting.
func (l *list) search(query string) {
	if query == l.query {
		return
	}
	l.query = query
	if query != "" {
		l.found = nil
	}
	l.refresh(0)
}

// refresh runs the search again. The cursor stays on its setting if the search still
// finds it, and otherwise goes to the given row.
func (l *list) refresh(otherwise int) {
	was, hadCursor := l.selected()
	words := strings.Fields(strings.ToLower(l.query))
	l.found = filter(l.rows, words, named)
	l.foundHidden = nil
	if len(words) > 0 {
		l.foundHidden = filter(l.hidden, words, named)
	}
	if len(l.found) == 0 && len(l.foundHidden) == 0 {
		l.found = filter(l.rows, words, resembles)
	}
	l.cursor = max(min(otherwise, len(l.found)-1), 0)
	if hadCursor {
		l.goTo(was.Key)
	}
}

func named(r *row, word string) bool { return strings.Contains(r.names, word) }

// resembles is the looser match that is used when no name matches. It also looks in the
// description, and accepts other letters between the letters of the word.
func resembles(r *row, word string) bool {
	return named(r, word) || containsInOrder(r.ownNames, word) ||
		r.Definition != nil && strings.Contains(strings.ToLower(r.Definition.Description), word)
}

func filter(rows []row, words []string, holds func(*row, string) bool) []*row {
	var found []*row
	for i := range rows {
		if !slices.ContainsFunc(words, func(word string) bool { return !holds(&rows[i], word) }) {
			found = append(found, &rows[i])
		}
	}
	return found
}

// containsInOrder reports whether text has the word's letters in their order.
func containsInOrder(text, word string) bool {
	for _, letter := range word {
		var found bool
		_, text, found = strings.Cut(text, string(letter))
		if !found {
			return false
		}
	}
	return true
}

// goTo puts the cursor on a setting, if the search finds it.
func (l *list) goTo(key settingsstore.Key) {
	if place := slices.IndexFunc(l.found, func(r *row) bool { return r.Key == key }); place >= 0 {
		l.cursor = place
	}
}

func (l *list) selected() (row, bool) {
	if l.cursor >= len(l.found) {
		return row{}, false
	}
	return *l.found[l.cursor], true
}

// view draws the rows. It scrolls as little as it takes to show the cursor's row whole.
func (l *list) view(width, height int) []string {
	if len(l.found) == 0 {
		return nil
	}
	c := newColumns(width, l.widestLabel)
	// Scrolling past the last full page would leave room empty that earlier rows could fill.
	lastPage := l.earliestTop(len(l.found)-1, c, height)
	l.top = min(l.top, l.cursor, lastPage)
	l.top = max(l.top, l.earliestTop(l.cursor, c, height))
	var lines []string
	for l.page = 0; l.top+l.page < len(l.found) && len(lines) < height; l.page++ {
		i := l.top + l.page
		startsGroup := i > l.top && l.opensGroup(i)
		if startsGroup && len(lines) == height-1 {
			break // A heading would be the last line, with no row under it.
		}
		if startsGroup || i == l.top && height > 1 {
			lines = append(lines, l.found[i].showHeading(width))
		}
		lines = append(lines, l.found[i].lines(c, i == l.cursor)...)
	}
	return lines
}

func (l *list) opensGroup(i int) bool {
	return i == 0 || l.found[i].Extension != l.found[i-1].Extension
}

// earliestTop returns the first row from which last is still on screen. The
// top row always has its extension's name above it.
func (l *list) earliestTop(last int, c columns, height int) int {
	top := last
	for used := 1 + len(l.found[top].lines(c, false)); top > 0; top-- {
		used += len(l.found[top-1].lines(c, false))
		if l.opensGroup(top) {
			used++
		}
		if used > height {
			break
		}
	}
	return top
}
