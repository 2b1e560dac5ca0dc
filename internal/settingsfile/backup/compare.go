package backup

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
)

func (s stored) equal(other stored) bool {
	return s.Text == other.Text && slices.Equal(s.Missing, other.Missing)
}

// following returns the copy as it should be once the file holds current, which
// is nil if it cannot be read, and the removed keys are gone on purpose.
func (s stored) following(current *jsonfile.Document, removed []Key) stored {
	missing := slices.Clone(s.Missing)
	if current == nil {
		s.Text = without(s.Text, removed)
	} else if current.Content() != s.Text {
		now := settingsfile.New(current, nil)
		missing = slices.DeleteFunc(append(valuesOf(s.Text, now.Extensions()), missing...), func(m Missing) bool {
			return now.Section(m.Extension)[m.ID].Exists()
		})
		s.Text = current.Content()
	}
	if len(s.Text) > maxSize {
		s.Text = ""
	}

	unwanted := make(map[Key]bool, len(removed))
	for _, key := range removed {
		unwanted[key] = true
	}
	s.Missing = nil
	size := 0
	for _, m := range missing {
		if !unwanted[m.Key] && time.Since(m.Since) < retention && size+m.size() <= maxSize {
			s.Missing, size = append(s.Missing, m), size+m.size()
		}
	}
	return s
}

// size is about what the value takes up in its settings file.
func (m Missing) size() int { return len(m.ID) + len(m.JSON) }

// valuesOf returns every value in an earlier text, as if it had gone missing
// now from a file with the given sections, which are sorted.
func valuesOf(text string, sections []string) []Missing {
	earlier, _ := jsonfile.Parse("", []byte(text)) // Only text that parses is kept.
	now := time.Now().UTC().Truncate(time.Second)
	var values []Missing
	for _, section := range earlier.Root().Members() {
		_, remains := slices.BinarySearch(sections, section.Key)
		for _, member := range section.Members() {
			values = append(values, Missing{Key: Key{section.Key, member.Key}, JSON: member.Raw, Since: now, WithSection: !remains})
		}
	}
	return values
}

func without(text string, removed []Key) string {
	document, _ := jsonfile.Parse("", []byte(text)) // Only text that parses is kept.
	for _, key := range removed {
		document.Delete(key.Extension, key.ID)
	}
	return document.Content()
}

// Erasures returns a problem for each time that whole sections vanished. Its
// words stay the same from one start to the next, so it can be shown once. A
// single missing key is not reported: that is how a person edits a file.
func (c Copy) Erasures(missing []Missing) []problem.Problem {
	next := "if that was not intended, run: extension-settings restore"
	if c.original.Project != "" {
		next += " --project"
	}
	var times []time.Time
	vanished := map[time.Time][]string{}
	for _, m := range missing {
		names := vanished[m.Since]
		if !m.WithSection || len(names) > 0 && names[len(names)-1] == m.Extension {
			continue
		}
		if len(names) == 0 {
			times = append(times, m.Since)
		}
		vanished[m.Since] = append(names, m.Extension)
	}
	var problems []problem.Problem
	for _, since := range times {
		message := fmt.Sprintf("the settings of %s were removed by another program (noticed %s)",
			enumerate(vanished[since]), since.Local().Format(time.DateTime))
		problems = append(problems, problem.Problem{File: c.original.Path, Message: message, Next: next})
	}
	return problems
}

func enumerate(names []string) string {
	const most = 5
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
