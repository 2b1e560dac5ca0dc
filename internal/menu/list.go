package menu

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A list is the rows, those that the search finds, and the part on screen.
// Drawing it costs only what is on screen.
type list struct {
	rows        []row
	widestLabel int
	query       string
	found       []*row
	// cursor and top are places in found; page is how many rows were last drawn.
	cursor, top, page int
}

// A reading is a snapshot with its rows. The watcher makes it, so that no key
// waits for thousands of them.
type reading struct {
	snapshot    registry.Snapshot
	rows        []row
	widestLabel int
}

func readingOf(snapshot registry.Snapshot) reading {
	const widestMeasured = 60
	settings := snapshot.Settings(snapshot.Extensions()...)
	read := reading{snapshot: snapshot, rows: make([]row, 0, len(settings))}
	for _, setting := range settings {
		if r := newRow(setting); !isHidden(snapshot, setting) {
			read.rows = append(read.rows, r)
			if len(r.label()) > read.widestLabel {
				read.widestLabel = max(read.widestLabel, widthOf(showText(r.label(), widestMeasured)))
			}
		}
	}
	return read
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
	l.refind(0)
}

// refind keeps the cursor on its setting, if that is still found.
func (l *list) refind(otherwise int) {
	was, hadCursor := l.selected()
	l.found = find(l.rows, strings.Fields(strings.ToLower(l.query)))
	l.cursor = max(min(otherwise, len(l.found)-1), 0)
	if hadCursor {
		l.goTo(was.Key)
	}
}

// find returns the rows whose names hold every word. Only if there are none
// does it look in descriptions, and for a word's letters with others between.
func find(rows []row, words []string) []*row {
	found := filter(rows, words, func(r *row, word string) bool { return strings.Contains(r.names, word) })
	if len(found) > 0 {
		return found
	}
	return filter(rows, words, func(r *row, word string) bool {
		return scattered(r.names[strings.IndexByte(r.names, ' '):], word) || strings.Contains(r.names, word) ||
			r.Definition != nil && strings.Contains(strings.ToLower(r.Definition.Description), word)
	})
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

// scattered reports whether text has the word's letters in their order.
func scattered(text, word string) bool {
	for _, letter := range word {
		var found bool
		if _, text, found = strings.Cut(text, string(letter)); !found {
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

// view scrolls no further than it takes to show the cursor's row whole, and
// leaves no room empty that earlier rows could fill.
func (l *list) view(width, height int) []string {
	if len(l.found) == 0 {
		return nil
	}
	c := newColumns(width, l.widestLabel)
	l.top = max(l.earliestTop(l.cursor, c, height), min(l.top, l.cursor, l.earliestTop(len(l.found)-1, c, height)))
	var lines []string
	for l.page = 0; l.top+l.page < len(l.found) && len(lines) < height; l.page++ {
		i := l.top + l.page
		if i == l.top && height > 1 || l.opensGroup(i) && i > l.top {
			lines = append(lines, bold.on(showValue(l.found[i].Extension, width)))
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
		if used += len(l.found[top-1].lines(c, false)); l.opensGroup(top) {
			used++
		}
		if used > height {
			break
		}
	}
	return top
}
