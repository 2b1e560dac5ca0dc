// Package problem holds the one shape in which every package reports what is
// wrong with a user's file, so that the command line, the menu and Pi all show
// the same words.
package problem

import (
	"errors"
	"strconv"
)

// A Problem says where something is wrong, why, and what to do about it.
// It is comparable, and it is an error.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`   // from 1; 0 means the whole file
	Column  int    `json:"column,omitempty"` // in characters, from 1; 0 means the whole line
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`
	// Err is the error behind the problem, if there is one.
	Err error `json:"-"`
}

// Unwrap returns the problem's cause, for [errors.Is].
func (p Problem) Unwrap() error { return p.Err }

// From returns the Problem in err's chain, or else one that carries err's text.
func From(err error) Problem {
	if p, ok := errors.AsType[Problem](err); ok {
		return p
	}
	return Problem{Message: err.Error(), Err: err}
}

// Position returns as much of "file:line:column" as is known.
func (p Problem) Position() string {
	position := p.File
	if p.Line > 0 {
		position += ":" + strconv.Itoa(p.Line)
		if p.Column > 0 {
			position += ":" + strconv.Itoa(p.Column)
		}
	}
	return position
}

// Error returns "file:line:column: message; next step" on one line.
func (p Problem) Error() string {
	text := p.Message
	if p.File != "" {
		text = p.Position() + ": " + text
	}
	if p.Next != "" {
		text += "; " + p.Next
	}
	return text
}
