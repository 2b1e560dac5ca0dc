// Package jsonfile reads and edits the JSON files that users keep.
//
// A file reads as JavaScript's JSON.parse reads it, so the last of two equal
// keys counts; comments, trailing commas and a byte-order mark make no
// difference. An edit changes the bytes of what it edits and no others, and
// strict JSON stays strict. Locking, atomic replacement and caching are those
// of package textfile.
package jsonfile

import (
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// Read parses a file whose top level is an object. A missing or blank file is
// an empty document. So is a malformed one, which comes with an error that is
// a problem.Problem: the document is never nil.
func Read(file textfile.File) (*Document, error) {
	return parseRead(file.Read())
}

// ReadIn is like [Read] within a transaction.
func ReadIn(tx *textfile.Tx, file textfile.File) (*Document, error) {
	return parseRead(tx.Read(file))
}

// Parse is like [Read] for bytes that are already in memory.
func Parse(name string, data []byte) (*Document, error) {
	return parseRead(textfile.Decode(name, data))
}

// NewCache returns a cache of what build makes of the results of [Read].
func NewCache[T any](file textfile.File, build func(*Document, error) T) *textfile.Cache[T] {
	return textfile.NewCache(file, func(text textfile.Text, err error) T {
		return build(parseRead(text, err))
	})
}

// Update saves what edit does to the file's document, in the manner of
// [textfile.Update]: edit may run more than once, and never on a malformed file.
func Update(file textfile.File, edit func(*Document) error) error {
	return textfile.Update(file, parse, func(d *Document) (string, error) {
		err := edit(d)
		return d.Content(), err
	})
}

func parseRead(text textfile.Text, err error) (*Document, error) {
	var d *Document
	if err == nil {
		d, err = parse(text)
	}
	if err != nil {
		return &Document{text: textfile.Text{Path: text.Path, Exists: text.Exists}}, err
	}
	return d, nil
}
