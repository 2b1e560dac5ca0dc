package settingsstore

import (
	"fmt"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// Problems returns all that is wrong with the file: why it cannot be read,
// what in it is no value, and why extensions in JavaScript would ignore it.
func (l *Layer) Problems() []Problem {
	if l.err != nil {
		return []Problem{problem.From(l.err)}
	}
	problems := l.unreadableToJavaScript()
	for _, section := range l.document.Root().Members() {
		if !section.IsObject() {
			message := fmt.Sprintf("%s holds %s, not an object of settings", section.Key, section.Kind())
			problems = append(problems, section.Problem(message, "make it an object or remove it"))
		}
		for _, member := range section.Members() {
			if p, found := l.NoValue(Key{section.Key, member.Key}); found {
				problems = append(problems, p)
			}
		}
	}
	return problems
}

func (l *Layer) unreadableToJavaScript() []Problem {
	const consequence = ", so JavaScript extensions will ignore this file, and erase it when they save"
	var problems []Problem
	if l.document.Marked() {
		problems = append(problems, Problem{
			File:    l.document.Path(),
			Message: "it begins with a byte-order mark" + consequence,
			Next:    "save it as UTF-8 with no byte-order mark",
		})
	}
	if place, found := l.document.Relaxation(); found {
		problems = append(problems, place.Problem("it has a comment or a trailing comma"+consequence, "remove every comment and trailing comma"))
	}
	return problems
}
