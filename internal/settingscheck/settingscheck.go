// Package settingscheck says what is wrong with the settings files and the
// values in them, so that the adapter, the menu, the command line and doctor
// all use the same words.
package settingscheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// File returns the file behind a layer, which knows where each key stands.
func File(layer *settingsstore.Layer) *settingsfile.Content { return (*settingsfile.Content)(layer) }

// All returns all that is wrong with the files and the values in them.
func All(s registry.Snapshot) []problem.Problem {
	problems := slices.Concat(File(s.Global).Problems(), File(s.Project).Problems(), from(s.Err()))
	for _, setting := range s.Settings(s.Extensions()...) {
		problems = append(problems, Rejected(s.Scopes, setting)...)
	}
	if HoldsSecret(s) && settingsfile.IsExposed(s.Global.Path()) {
		problems = append(problems, problem.Problem{
			File:    s.Global.Path(),
			Message: "holds a secret, and other users have access to it",
			Next:    "run: chmod go= " + printable.ShellArgument(s.Global.Path()),
		})
	}
	return problems
}

// Malformed returns a problem for each file that reads as empty because it is malformed.
func Malformed(s registry.Snapshot) []problem.Problem {
	return from(s.Global.Err(), s.Project.Err(), s.Err())
}

func from(errs ...error) []problem.Problem {
	var problems []problem.Problem
	for _, err := range errs {
		if err != nil {
			problems = append(problems, problem.From(err))
		}
	}
	return problems
}

// NotText returns a problem for each scope in which a key holds null, a list
// or an object.
func NotText(s registry.Scopes, key settingsstore.Key) []problem.Problem {
	var problems []problem.Problem
	for _, layer := range [...]*settingsstore.Layer{s.Global, s.Project} {
		if p, found := File(layer).NotText(key.Extension, key.ID); found {
			problems = append(problems, p)
		}
	}
	return problems
}

// Rejected returns a problem for each stored value of a setting, or entry in
// one, that its definition excludes.
func Rejected(s registry.Scopes, setting registry.Setting) []problem.Problem {
	var problems []problem.Problem
	for _, scope := range [...]settingsstore.Scope{settingsstore.Global, settingsstore.Project} {
		text, ok := setting.In(scope)
		if !ok {
			continue
		}
		err := setting.Check(scope, text)
		next := "correct it or unset it"
		if errors.Is(err, registry.ErrGlobalOnly) {
			next = "unset it in the project"
			if setting.IsSecret() {
				next += ", and replace the secret if that file was ever shared"
			}
		}
		for _, reason := range explain(setting.Key, err) {
			problems = append(problems, File(s.Layer(scope)).ProblemAt(setting.Extension, setting.ID, reason, next))
		}
	}
	return problems
}

// Refusal returns the problem for a write that a definition's check stopped.
func Refusal(key settingsstore.Key, err error, next string) problem.Problem {
	return problem.Problem{Message: strings.Join(explain(key, err), "; "), Next: next}
}

// explain returns a message for each reason in the error that
// [registry.Definition.Check] gave for a key.
func explain(key settingsstore.Key, err error) []string {
	var reasons []string
	switch err := err.(type) { //nolint:errorlint // Only the outermost error says how to word it.
	case nil:
	case interface{ Unwrap() []error }:
		for _, joined := range err.Unwrap() {
			reasons = append(reasons, explain(key, joined)...)
		}
	case partError:
		reasons = append(reasons, fmt.Sprintf("%s%s: %v", key, err.path, err.err))
	default:
		reasons = append(reasons, fmt.Sprintf("%s: %v", key, err))
	}
	return reasons
}

// A partError is about one part of a structured value.
type partError struct {
	// path leads from the setting to the part, as in ".claude.tiers[0].size".
	path string
	err  error
}

func (e partError) Error() string { return strings.TrimPrefix(e.path, ".") + ": " + e.err.Error() }

func (e partError) Unwrap() error { return e.err }

// Within wraps err with one more step of the path into a structured value, such as
// ".name" or "[0]".
func Within(step string, err error) error {
	if part, ok := errors.AsType[partError](err); ok {
		return partError{path: step + part.path, err: part.err}
	}
	return partError{path: step, err: err}
}
