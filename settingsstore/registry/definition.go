package registry

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// An Extension is a name and its definitions: the payload of Pi's event
// pi-extension-settings:register.
type Extension struct {
	Name     string       `json:"name"`
	Settings []Definition `json:"settings"`
}

// A Definition describes one setting. With Values it is a choice; with Options
// an ordered selection; with Min or Max an integer; otherwise free text.
type Definition struct {
	ID          string   `json:"id"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Default     string   `json:"defaultValue"`
	Values      []string `json:"values,omitempty"`
	Options     []Option `json:"options,omitempty"`
	Min         *int     `json:"min,omitempty"`
	Max         *int     `json:"max,omitempty"`

	// Hidden keeps the setting out of the menu.
	Hidden bool `json:"hidden,omitempty"`
	// GlobalOnly says that the extension ignores a project's value.
	GlobalOnly bool `json:"globalOnly,omitempty"`
	// ReadAs is set by an extension that passes over text that it does not
	// accept, as package adapter does. Without it any text is in force.
	ReadAs Type `json:"readAs,omitempty"`
	// Validate is a further check, which may join several errors. It is not
	// kept on disk, so it serves the program that declares it.
	Validate func(text string) error `json:"-"`
}

// An Option is one item of an ordered selection, which is stored as the
// chosen ids with commas between them.
type Option struct {
	ID    string `json:"id"`
	Label string `json:"label,omitempty"`
}

// A Type is what an extension reads a setting's text as. For each but
// [String], blank text declares nothing.
type Type string

// The types.
const (
	String  Type = "string"
	Integer Type = "integer"
	Boolean Type = "boolean"
	Choice  Type = "choice"
	JSON    Type = "json"
	// Entries is a JSON object whose scopes merge entry by entry.
	Entries Type = "entries"
)

var errBlank = errors.New("it is empty")

// ErrGlobalOnly is why a project's value is ignored for a setting that is
// [Definition.GlobalOnly].
var ErrGlobalOnly = errors.New("only the global value counts")

// Selection returns the ids in the text of an ordered selection.
func Selection(text string) []string {
	var ids []string
	for id := range strings.SplitSeq(text, ",") {
		if id = strings.TrimSpace(id); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// Check returns why the definition excludes text, or nil. The default is
// always accepted, and so is the blank text that clears a typed setting.
func (d *Definition) Check(text string) error {
	if text == d.Default || d.blank(text) {
		return nil
	}
	if err := d.checkForm(text); err != nil || d.Validate == nil {
		return err
	}
	return d.Validate(text)
}

// Spelling returns text as the definition's Values would spell it, which for a
// boolean is without spaces and in lower case.
func (d *Definition) Spelling(text string) string {
	if d.ReadAs == Boolean {
		return strings.ToLower(strings.TrimSpace(text))
	}
	return text
}

func (d *Definition) blank(text string) bool {
	return d.ReadAs != "" && d.ReadAs != String && strings.TrimSpace(text) == ""
}

func (d *Definition) integer() bool { return d.ReadAs == Integer || d.Min != nil || d.Max != nil }

func (d *Definition) checkForm(text string) error {
	trimmed := strings.TrimSpace(text)
	accepted := true
	switch {
	case d.ReadAs == JSON, d.ReadAs == Entries:
		// Structured text may hold a secret, so it is not quoted.
		if !rawjson.Valid(text) || d.ReadAs == Entries && trimmed[0] != '{' {
			return errors.New("the text is not " + d.Accepts())
		}
	case d.ReadAs == Boolean:
		accepted = slices.Contains([]string{"true", "false"}, d.Spelling(text))
	case len(d.Values) > 0:
		accepted = slices.Contains(d.Values, text)
	case len(d.Options) > 0:
		return d.checkSelection(Selection(text))
	case d.integer():
		n, err := strconv.Atoi(trimmed)
		accepted = err == nil && (d.Min == nil || n >= *d.Min) && (d.Max == nil || n <= *d.Max)
	}
	if !accepted {
		return fmt.Errorf("%.60q is not %s", text, d.Accepts())
	}
	return nil
}

func (d *Definition) checkSelection(ids []string) error {
	chosen := make(map[string]bool, len(d.Options))
	for _, option := range d.Options {
		chosen[option.ID] = false
	}
	for _, id := range ids {
		switch already, offered := chosen[id]; {
		case !offered:
			return fmt.Errorf("%.60q is not one of %s", id, quoteAll(d.Choices()))
		case already:
			return fmt.Errorf("%.60q is there twice", id)
		}
		chosen[id] = true
	}
	return nil
}

// Choices returns the values of a choice, or the ids of a selection's options.
func (d *Definition) Choices() []string {
	choices := slices.Clone(d.Values)
	for _, option := range d.Options {
		choices = append(choices, option.ID)
	}
	return choices
}

// Accepts says in words which text the definition accepts, such as
// "a whole number from 1 to 8".
func (d *Definition) Accepts() string {
	switch {
	case d.ReadAs == JSON:
		return "valid JSON"
	case d.ReadAs == Entries:
		return "a JSON object"
	case d.ReadAs == Boolean:
		return "true or false"
	case len(d.Values) > 0:
		return "one of " + quoteAll(d.Values)
	case len(d.Options) > 0:
		return "any of " + quoteAll(d.Choices()) + ", with commas between them"
	case d.Min != nil && d.Max != nil:
		return fmt.Sprintf("a whole number from %d to %d", *d.Min, *d.Max)
	case d.Min != nil:
		return fmt.Sprintf("a whole number of at least %d", *d.Min)
	case d.Max != nil:
		return fmt.Sprintf("a whole number of at most %d", *d.Max)
	case d.integer():
		return "a whole number"
	}
	return "any text"
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return strings.Join(quoted, ", ")
}

// contradiction returns what makes the definition unusable, or nil.
func (d *Definition) contradiction() error {
	switch {
	case len(d.Values) > 0 && len(d.Options) > 0:
		return errors.New(`it has both "values" and "options"`)
	case d.Min != nil && d.Max != nil && *d.Min > *d.Max:
		return errors.New(`its "min" is above its "max"`)
	case !slices.Contains([]Type{"", String, Integer, Boolean, Choice, JSON, Entries}, d.ReadAs):
		return fmt.Errorf(`its "readAs", %q, is no known type`, d.ReadAs)
	}
	for _, option := range d.Options {
		if !slices.Equal(Selection(option.ID), []string{option.ID}) {
			return fmt.Errorf("its option %q cannot be stored between commas", option.ID)
		}
	}
	return nil
}

// Check returns what is wrong with the first bad definition, or nil.
func (e Extension) Check() error {
	seen := map[string]bool{}
	for i := range e.Settings {
		if err := checkUnique(&e.Settings[i], seen); err != nil {
			return fmt.Errorf("%s cannot define %q: %w", e.Name, e.Settings[i].ID, err)
		}
	}
	return nil
}

// checkUnique adds a usable definition's id to those seen.
func checkUnique(d *Definition, seen map[string]bool) error {
	if seen[d.ID] {
		return errors.New("an earlier definition has the same id")
	}
	err := d.contradiction()
	seen[d.ID] = err == nil
	return err
}
