package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// Results go to stdout and everything else to stderr. Users' text passes
// through package printable on its way to a person.

// say prints one line of a result.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, printable.Line(fmt.Sprintf(format, args...)))
}

// note prints a remark that is not part of the result.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, programName+": "+printable.Block(strings.TrimSpace(fmt.Sprintf(format, args...))))
}

// warn prints an error.
func (a *app) warn(err error) { a.note("%v", err) }

// warnAll prints problems, one a line.
func (a *app) warnAll(problems []problem.Problem) {
	for _, p := range problems {
		a.note("%s", printable.Line(p.Error()))
	}
}

// printText prints a user's or a server's text and ends the line. A pipe gets
// the exact bytes; a terminal gets them with control characters shown.
func (a *app) printText(text string) error {
	if isTerminal(a.stdout) {
		text = printable.Block(text)
	}
	_, err := fmt.Fprintln(a.stdout, text)
	return err
}

// printJSON prints value as indented JSON.
func (a *app) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.printRawJSON(strings.TrimSpace(text.String()))
}

// printRawJSON prints JSON text in its own layout, and ends the line. Control
// characters are escaped for a pipe too, which often ends on a terminal.
func (a *app) printRawJSON(text string) error {
	_, err := fmt.Fprintln(a.stdout, printable.JSON(text))
	return err
}

// isTerminal reports whether one of the app's streams is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
