package jsonfile

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const whitespace = " \t\r\n"

// A Document is a parsed file. Any number of goroutines may read one that
// nobody edits. An edit invalidates the values taken from it before.
type Document struct {
	text textfile.Text
	// strict is the text with comments and trailing commas replaced by spaces. Both texts
	// have the same length, so an offset in one is valid in the other.
	strict string
	// relaxed says that the text is not strict JSON.
	relaxed bool
}

// Path returns the name of the document's file.
func (d *Document) Path() string { return d.text.Path }

// Exists reports whether there was a file.
func (d *Document) Exists() bool { return d.text.Exists }

// Content returns the document's text, with any edits.
func (d *Document) Content() string { return d.text.Content }

// Root returns the top-level object, which a blank document lacks.
func (d *Document) Root() Value {
	root := gjson.Parse(strings.TrimRight(d.strict, whitespace))
	return Value{Result: root, document: d, start: root.Index}
}

// Get is short for Root().Get.
func (d *Document) Get(path ...string) Value { return d.Root().Get(path...) }

// CheckVersion fails if the document's "version" is above newest. It is for files of our
// own: an older release would drop what a newer release has added.
func (d *Document) CheckVersion(newest int64) error {
	if version := d.Get("version"); version.Int() > newest {
		return version.Problem(fmt.Sprintf("the file has version %s, and this release knows %d", version.Raw, newest),
			"upgrade extension-settings")
	}
	return nil
}

// Encode replaces the whole text with value as indented JSON. It is for files of our
// own, which have no layout or comments to keep.
func (d *Document) Encode(value any) error {
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	d.setContent(content.String())
	return nil
}

func (d *Document) setContent(content string) {
	d.text = textfile.NewText(d.text.Path, content)
	d.strict = content
	if d.relaxed {
		d.strict = blankCommentsAndCommas(content)
	}
}
