// Package problem turns any error into the public Problem type, so that the
// command line, the menu and Pi all show the same words.
package problem

import (
	"errors"

	"github.com/extensionsettings/extension-settings/settingsstore/problem"
)

// A Problem says where something is wrong, why, and what to do about it.
type Problem = problem.Problem

// From returns the Problem in err's chain, or else one that carries err's text.
func From(err error) Problem {
	if p, ok := errors.AsType[Problem](err); ok {
		return p
	}
	return Problem{Message: err.Error(), Err: err}
}
