package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
)

func (s stored) equal(other stored) bool {
	sameText := s.Text == other.Text && s.Marked == other.Marked && s.Malformed == other.Malformed
	return sameText && s.LostEdit == other.LostEdit && slices.Equal(s.Missing, other.Missing)
}

// following returns the copy as it should be once the file holds current, which
// is nil if it cannot be read, and the removed keys are gone on purpose.
func (s stored) following(current *jsonfile.Document, removed []Key) stored {
	switch {
	case current == nil:
		s.Text = without(s.Text, removed)
	case current.Content() != s.Text || current.Marked() != s.Marked || s.Malformed != "":
		s = s.rewrittenAs(current)
	}
	if time.Since(s.LostEdit.Since) >= retention {
		s.LostEdit = LostEdit{}
	}
	if len(s.Text) > maxSize {
		s.Text = ""
	}

	unwanted := make(map[Key]bool, len(removed))
	for _, key := range removed {
		unwanted[key] = true
	}
	missing := s.Missing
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

// rewrittenAs adds the values that current lacks to the missing ones.
func (s stored) rewrittenAs(current *jsonfile.Document) stored {
	earlier, _ := jsonfile.Parse("", []byte(s.Text)) // Only text that parses is kept.
	change := compare(earlier, current)
	_, wasRelaxed := earlier.Relaxation()
	wasUnreadable := wasRelaxed || s.Marked || s.Malformed != ""
	erased := change.isErasure(wasUnreadable)
	// A program overwrites only what it cannot parse, so it must have met a later text than ours.
	missedAnEdit := erased && !wasUnreadable && len(current.Root().Members()) > 0
	for i := range change.gone {
		change.gone[i].Deleted = !erased
		change.gone[i].MayBeStale = missedAnEdit
	}
	// A file that never parsed has no values to compare, so its size has to tell.
	hasShrunk := len(current.Content()) < len(s.Malformed)/2
	if s.Malformed != "" && (len(change.gone) > 0 || hasShrunk) {
		s.LostEdit = LostEdit{Text: s.Malformed, Since: now()}
	}

	content := settingsfile.New(current, nil)
	stillMissing := slices.DeleteFunc(slices.Clone(s.Missing), func(m Missing) bool {
		return content.Section(m.Extension)[m.ID].Exists()
	})
	s.Missing = slices.Concat(change.gone, stillMissing)
	s.Text = current.Content()
	s.Marked = current.Marked()
	s.Malformed = ""
	return s
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// A rewrite is what became of a file's values between two looks at it.
type rewrite struct {
	result *jsonfile.Document
	gone   []Missing
	// unchanged counts the values that are as they were.
	unchanged            int
	hadJavaScriptsLayout bool
}

func compare(earlier, current *jsonfile.Document) rewrite {
	change := rewrite{result: current, hadJavaScriptsLayout: isAsJavaScriptWrites(earlier.Content())}
	content := settingsfile.New(current, nil)
	sections := content.Extensions()
	noticed := now()
	for _, section := range earlier.Root().Members() {
		_, remains := slices.BinarySearch(sections, section.Key)
		for _, member := range section.Members() {
			switch value := content.Section(section.Key)[member.Key]; {
			case !value.Exists():
				change.gone = append(change.gone, Missing{Key: Key{section.Key, member.Key}, JSON: member.Raw, Since: noticed, WithSection: !remains})
			case value.Raw == member.Raw:
				change.unchanged++
			}
		}
	}
	return change
}

// isErasure tells a program's erasure from a person's deletion. The program
// starts from nothing when JSON.parse rejects the file, and writes strict JSON
// with only the values that it is saving. A person leaves the other values be.
// In doubt the answer is no: restore then lists the values, and asks for --all.
func (r rewrite) isErasure(wasUnreadable bool) bool {
	sections := r.result.Root().Members()
	_, isRelaxed := r.result.Relaxation()
	hasEmptySection := slices.ContainsFunc(sections, func(section jsonfile.Value) bool { return len(section.Members()) == 0 })
	lostSection := slices.ContainsFunc(r.gone, func(m Missing) bool { return m.WithSection })
	switch {
	case len(r.gone) == 0, isRelaxed, hasEmptySection:
		return false
	case strings.TrimSpace(r.result.Content()) == "":
		return true
	case len(sections) == 0:
		return len(r.gone) > 1 // Deleting the only value leaves {} too.
	case r.unchanged == 0:
		return wasUnreadable || lostSection
	}
	// The program may have saved a value that the file already had.
	// It then writes one section in its own layout, which an editor would not have changed.
	wasRewritten := len(sections) == 1 && !r.hadJavaScriptsLayout
	return (wasUnreadable || wasRewritten) && lostSection && len(r.gone) >= r.unchanged && isAsJavaScriptWrites(r.result.Content())
}

// isAsJavaScriptWrites reports whether text is laid out as by JSON.stringify with tabs.
func isAsJavaScriptWrites(text string) bool {
	var formatted bytes.Buffer
	return json.Indent(&formatted, []byte(text), "", "\t") == nil && formatted.String() == text
}

func without(text string, removed []Key) string {
	document, _ := jsonfile.Parse("", []byte(text)) // Only text that parses is kept.
	for _, key := range removed {
		document.Delete(key.Extension, key.ID)
	}
	return document.Content()
}

// Erasures returns a problem for each time that whole sections were erased. Its
// words stay the same from one start to the next, so it can be shown once.
func (c Copy) Erasures(missing []Missing) []problem.Problem {
	next := "if that was not intended, run: extension-settings restore"
	if c.original.Project != "" {
		next += " --project"
	}
	var times []time.Time
	vanished := map[time.Time][]string{}
	for _, m := range missing {
		names := vanished[m.Since]
		if m.Deleted || !m.WithSection || len(names) > 0 && names[len(names)-1] == m.Extension {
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
