package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// completions are the words that complete what was typed.
type completions struct {
	typed string
	words []string
}

// add leaves out what a shell would trim or run, or the terminal act on: the
// project's file, where some of these words come from, may be a stranger's.
func (c *completions) add(word, description string) {
	if !strings.HasPrefix(word, c.typed) || printable.Value(word) != word || strings.ContainsAny(word, "$`") {
		return
	}
	if description != "" {
		word = cobra.CompletionWithDesc(word, printable.Line(description))
	}
	c.words = append(c.words, word)
}
