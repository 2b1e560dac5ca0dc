// Package problem defines the error with which every package of this module
// reports what is wrong with a user's file. Packages settingsstore, adapter,
// subagents and mcpperm each name it Problem, so a program need not import it.
package problem

import "strconv"

// A Problem says where something is wrong, why, and what to do about it.
// It is comparable, and it is an error.
type Problem struct {
	File    string `json:"file,omitempty"`   // empty if no file is at fault
	Line    int    `json:"line,omitempty"`   // from 1; 0 means the whole file
	Column  int    `json:"column,omitempty"` // in characters, from 1; 0 means the whole line
	Message string `json:"message"`
	Next    string `json:"next,omitempty"` // what the user can do about it
	// Err is the error behind the problem, if there is one.
	Err error `json:"-"`
}

// Unwrap returns the problem's cause, for [errors.Is].
func (p Problem) Unwrap() error { return p.Err }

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
