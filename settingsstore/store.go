// Package settingsstore keeps the settings of Pi extensions: text, by
// extension and id, in the user's and the project's settings-extensions.json.
//
// A read takes no lock, creates nothing, and never returns a value older than
// a write that finished before it began, whichever program wrote. A malformed
// file reads as an empty one, and [Layer.Err] says why.
//
// A write changes the bytes of its settings and no others. It loses no other
// write, leaves the old file or the new one whatever happens, and refuses to
// touch a malformed file. Only [Store.Unset] and [Change.Unset] remove a key.
//
// The store knows no types: package adapter turns its text into typed values.
package settingsstore

import (
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
	"github.com/extensionsettings/extension-settings/settingsstore/trust"
)

// A Scope is a place that a value can come from.
type Scope string

// The scopes, from the strongest to the weakest.
const (
	Project Scope = "project"
	Global  Scope = "global"
	// Default is the origin of a value that no file holds. The store has no
	// such values: the scope reads as empty and cannot be written.
	Default Scope = "default"
)

// A Key names a setting. Any string is a valid extension name or id.
type Key struct {
	Extension string `json:"extension"`
	ID        string `json:"id"`
}

// String returns the key as it is typed on the command line.
func (k Key) String() string { return k.Extension + " " + k.ID }

// A Value is a setting's text and where it comes from.
type Value struct {
	Text   string `json:"value"`
	Origin Scope  `json:"origin"`
}

// A Problem is an error that says where a file is wrong, why, and what to do
// about it. Its fields are File, Line, Column, Message, Next and Err.
type Problem = problem.Problem

// Options says where the files are. The zero value means Pi's default locations.
type Options struct {
	AgentDir   string // $PI_CODING_AGENT_DIR if empty, or else ~/.pi/agent
	ProjectDir string // the working directory if empty
	// Approval matters only for a project whose file is a link to a place
	// outside it. A write follows such a link only in a trusted project.
	Approval Approval
}

// An Approval says how to tell whether the project is trusted. See [trust.Approval].
type Approval = trust.Approval

// The ways to tell whether the project is trusted.
const (
	AsSaved     = trust.AsSaved // by Pi's trust.json
	Approved    = trust.Approved
	NotApproved = trust.NotApproved
)

// A Store reads and writes both scopes. It is safe for concurrent use, holds
// nothing open, and is meant to be kept: it parses a file only when it changes.
type Store struct {
	dirs            pi.Dirs
	approval        Approval
	project, global *textfile.Cache[*Layer]
}

// Open returns the store at the given places. It reads nothing yet.
func Open(options Options) (*Store, error) {
	dirs, err := pi.Locate(options.AgentDir, options.ProjectDir)
	if err != nil {
		return nil, err
	}
	s := &Store{dirs: dirs, approval: options.Approval}
	s.project = jsonfile.NewCache(s.file(Project), newLayer)
	s.global = jsonfile.NewCache(s.file(Global), newLayer)
	return s, nil
}

// Options returns the store's options, with the directories as absolute paths.
func (s *Store) Options() Options {
	return Options{AgentDir: s.dirs.Agent, ProjectDir: s.dirs.Project, Approval: s.approval}
}

// Path returns the name of a scope's file, which need not exist.
func (s *Store) Path(scope Scope) string { return s.file(scope).Path }

// RealPath is like [Store.Path], but where the project's file is a link that
// leaves the project, it returns the file that a write would change.
func (s *Store) RealPath(scope Scope) string { return s.file(scope).RealPath() }

func (s *Store) file(scope Scope) textfile.File {
	switch scope {
	case Project:
		return s.dirs.Local(settingsfile.Name)
	case Global:
		return s.dirs.Global(settingsfile.Name)
	default:
		return textfile.File{}
	}
}

// Read returns one scope on its own, as it is now. It returns the same
// pointer until the file's content changes.
func (s *Store) Read(scope Scope) *Layer {
	switch scope {
	case Project:
		return s.project.Get()
	case Global:
		return s.global.Get()
	default:
		return newLayer(new(jsonfile.Document), nil)
	}
}

// Get returns the value in force: the project's, or else the global one.
func (s *Store) Get(extension, id string) (Value, bool) {
	for _, scope := range [...]Scope{Project, Global} {
		if text, ok := s.Read(scope).Get(extension, id); ok {
			return Value{Text: text, Origin: scope}, true
		}
	}
	return Value{}, false
}
