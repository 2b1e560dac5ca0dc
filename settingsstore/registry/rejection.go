package registry

import (
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

// A PartError is about one part of a structured value.
type PartError struct {
	// Path leads from the setting to the part, as in ".claude.tiers[0].size".
	Path string
	Err  error
}

func (e PartError) Error() string { return strings.TrimPrefix(e.Path, ".") + ": " + e.Err.Error() }

func (e PartError) Unwrap() error { return e.Err }

// Explain words each reason in what [Definition.Check] returned for a key.
func Explain(key settingsstore.Key, err error) []string {
	var reasons []string
	switch err := err.(type) { //nolint:errorlint // Only the outermost error says how to word it.
	case nil:
	case interface{ Unwrap() []error }:
		for _, joined := range err.Unwrap() {
			reasons = append(reasons, Explain(key, joined)...)
		}
	case PartError:
		reasons = append(reasons, fmt.Sprintf("%s%s: %v", key, err.Path, err.Err))
	default:
		reasons = append(reasons, fmt.Sprintf("%s: %v", key, err))
	}
	return reasons
}

// NoValues returns a problem for each scope in which a key holds null, a list
// or an object.
func (s Scopes) NoValues(key settingsstore.Key) []Problem {
	var problems []Problem
	for _, layer := range [...]*settingsstore.Layer{s.Global, s.Project} {
		if p, found := layer.NoValue(key); found {
			problems = append(problems, p)
		}
	}
	return problems
}

// Rejections returns a problem for each stored value of a setting, or entry
// in one, that its definition excludes.
func (s Scopes) Rejections(setting Setting) []Problem {
	var problems []Problem
	for _, scope := range [...]settingsstore.Scope{settingsstore.Global, settingsstore.Project} {
		text, ok := setting.In(scope)
		if !ok {
			continue
		}
		err, next := setting.Check(scope, text), "correct it or unset it"
		if errors.Is(err, ErrGlobalOnly) {
			next = "unset it in the project"
		}
		for _, reason := range Explain(setting.Key, err) {
			problems = append(problems, s.Layer(scope).ProblemAt(setting.Key, reason, next))
		}
	}
	return problems
}
