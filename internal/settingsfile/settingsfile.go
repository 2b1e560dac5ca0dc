// Package settingsfile reads one settings-extensions.json: an object of
// extensions' sections, each an object of values by id.
//
// Package settingsstore is the public API for the values. This package also knows
// each value's position in the file, for the packages that report problems.
package settingsfile

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// Name is the file's name in the agent directory and in a project's .pi.
const Name = "settings-extensions.json"

// Both returns the global file and the project's.
func Both(dirs pi.Dirs) []textfile.File {
	return []textfile.File{dirs.Global(Name), dirs.Local(Name)}
}

// A Content is what a file held at one moment. It never changes. The zero
// Content holds nothing.
type Content struct {
	document *jsonfile.Document
	err      error
	// Each level is indexed when it is first asked for, so that one read of a
	// large file does not pay for all of it.
	sections func() map[string]func() section
}

// A section is one extension's members by id. Of two equal keys the last counts.
type section map[string]jsonfile.Value

// New returns the content of a file, from the results of [jsonfile.Read].
func New(document *jsonfile.Document, err error) *Content {
	sections := sync.OnceValue(func() map[string]func() section { return indexSections(document) })
	return &Content{document: document, err: err, sections: sections}
}

func indexSections(document *jsonfile.Document) map[string]func() section {
	sections := map[string]func() section{}
	for object := range document.Root().Written() {
		sections[object.Key] = sync.OnceValue(func() section { return indexSection(object) })
	}
	return sections
}

func indexSection(object jsonfile.Value) section {
	members := section{}
	for member := range object.Written() {
		members[member.Key] = member
	}
	return members
}

// Section returns an extension's members by id, which must not be changed.
func (c *Content) Section(extension string) map[string]jsonfile.Value {
	if c.sections == nil {
		return nil
	}
	if members, ok := c.sections()[extension]; ok {
		return members()
	}
	return nil
}

// Extensions returns the names of the file's sections, sorted.
func (c *Content) Extensions() []string {
	if c.sections == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(c.sections()))
}

// Path returns the name of the file.
func (c *Content) Path() string { return c.document.Path() }

// Err returns the problem that makes the file read as empty, or nil.
func (c *Content) Err() error { return c.err }

// ProblemAt returns a problem at a key, or at the whole file if it lacks the key.
func (c *Content) ProblemAt(extension, id, message, next string) problem.Problem {
	if member := c.Section(extension)[id]; member.Exists() {
		return member.Problem(message, next)
	}
	return problem.Problem{File: c.Path(), Message: message, Next: next}
}

// NotText returns the problem with a key that holds null, a list or an object.
func (c *Content) NotText(extension, id string) (problem.Problem, bool) {
	member := c.Section(extension)[id]
	if _, ok := member.Scalar(); ok || !member.Exists() {
		return problem.Problem{}, false
	}
	message := fmt.Sprintf("%s %s must be a string, not %s", extension, id, member.Kind())
	return member.Problem(message, "write it as text in quotes, or unset it"), true
}

// Problems returns all that is wrong with the file: why it cannot be read,
// which members are not text, and why extensions in JavaScript would ignore it.
func (c *Content) Problems() []problem.Problem {
	if c.err != nil {
		return []problem.Problem{problem.From(c.err)}
	}
	problems := c.unreadableToJavaScript()
	for _, section := range c.document.Root().Members() {
		if !section.IsObject() {
			message := fmt.Sprintf("%s must be an object of settings, not %s", section.Key, section.Kind())
			problems = append(problems, section.Problem(message, "make it an object or remove it"))
		}
		for _, member := range section.Members() {
			if p, found := c.NotText(section.Key, member.Key); found {
				problems = append(problems, p)
			}
		}
	}
	return problems
}

func (c *Content) unreadableToJavaScript() []problem.Problem {
	const consequence = ", so extensions that use pi-extension-settings will ignore it, and erase it when they save"
	var problems []problem.Problem
	if c.document.Marked() {
		problems = append(problems, problem.Problem{
			File:    c.Path(),
			Message: "the file begins with a byte-order mark" + consequence,
			Next:    "save it as UTF-8 with no byte-order mark",
		})
	}
	if place, found := c.document.Relaxation(); found {
		problems = append(problems,
			place.Problem("the file has a comment or a trailing comma"+consequence, "remove every comment and trailing comma"))
	}
	return problems
}

// IsExposed reports whether other users have access to the file at path. On
// Windows the mode does not say, and a file has the access list of its folder.
func IsExposed(path string) bool {
	info, err := os.Stat(path)
	return err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0
}

// MakePrivate takes away other users' access to the file at path, if it exists.
func MakePrivate(path string) error {
	if !IsExposed(path) {
		return nil
	}
	info, err := os.Stat(path)
	if err == nil {
		err = os.Chmod(path, info.Mode().Perm()&0o700)
	}
	if err != nil {
		return problem.Problem{File: path, Message: "holds a secret, and cannot be made private", Next: "check who owns the file", Err: err}
	}
	return nil
}
