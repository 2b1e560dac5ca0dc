package registry

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

// An Extension is a name and its definitions: the payload of Pi's event
// pi-extension-settings:register.
type Extension struct {
	Name     string       `json:"name"`
	Settings []Definition `json:"settings"`
}

// A Definition describes one setting. With Values it is a choice; with Options
// an ordered selection; with Min or Max an integer; otherwise free text, unless
// ReadAs says more.
type Definition struct {
	ID          string   `json:"id"`
	Label       string   `json:"label,omitempty"`
	Description string   `json:"description,omitempty"`
	Default     string   `json:"defaultValue"`
	Values      []string `json:"values,omitempty"`
	Options     []Option `json:"options,omitempty"`
	Min         *int     `json:"min,omitempty"`
	Max         *int     `json:"max,omitempty"`
	// MinText and MaxText bound a [Number] or a [Duration], and are written
	// like its values: "0.5" or "1m". In JSON they are "min" and "max" too.
	MinText string `json:"-"`
	MaxText string `json:"-"`

	// Hidden keeps the setting out of the menu.
	Hidden bool `json:"hidden,omitempty"`
	// GlobalOnly says that the extension ignores a project's value.
	GlobalOnly bool `json:"globalOnly,omitempty"`
	// Secret marks a value such as a token. It is masked wherever settings are
	// listed, is global only, and makes the global file private to its owner.
	Secret bool `json:"secret,omitempty"`
	// Reload says whether the extension sees a change only after Pi's /reload.
	// It is nil if that is not known.
	Reload *bool `json:"reload,omitempty"`
	// ReadAs is set by an extension that ignores text that it does not
	// accept, as package adapter does. Without it any text is in force.
	ReadAs Type `json:"readAs,omitempty"`
	// Validate is a further check, which may join several errors. It is not
	// kept on disk, so it serves the program that declares it.
	Validate func(text string) error `json:"-"`
}

// MarshalJSON returns the definition as a registration carries it.
func (d Definition) MarshalJSON() ([]byte, error) {
	type fields Definition // It lacks this method.
	bound := func(whole *int, text string) any {
		if whole != nil {
			return *whole
		} else if text != "" {
			return text
		}
		return nil
	}
	text, err := rawjson.Marshal(struct {
		fields
		Min any `json:"min,omitempty"`
		Max any `json:"max,omitempty"`
	}{fields(d), bound(d.Min, d.MinText), bound(d.Max, d.MaxText)})
	return []byte(text), err
}

// An Option is one item of an ordered selection, which is stored as the
// chosen ids with commas between them.
type Option struct {
	ID    string `json:"id"`
	Label string `json:"label,omitempty"`
}

// A Type is what an extension reads a setting's text as. For each but
// [String] and [Selection], blank text counts as no value.
type Type string

// The types.
const (
	String    Type = "string"
	Integer   Type = "integer"
	Number    Type = "number"
	Duration  Type = "duration"
	Boolean   Type = "boolean"
	Selection Type = "selection"
	Choice    Type = "choice"
	JSON      Type = "json"
	// Entries is a JSON object whose scopes merge entry by entry.
	Entries Type = "entries"
)

var errBlank = errors.New("the text is blank")

// ErrGlobalOnly is why a project's value is ignored for a setting that is
// [Definition.GlobalOnly] or [Definition.Secret].
var ErrGlobalOnly = errors.New("only the global value counts")

// allowsScope reports whether a scope may hold the setting's value.
func (d *Definition) allowsScope(scope settingsstore.Scope) bool {
	return scope != settingsstore.Project || !d.GlobalOnly && !d.Secret
}

// SplitSelection returns the ids in the text of an ordered selection.
func SplitSelection(text string) []string {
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
	err := d.checkForm(text)
	if err == nil && d.Validate != nil {
		err = d.Validate(text)
	}
	if err != nil && d.Secret {
		// The reason may quote the text.
		return errors.New("the secret is not a value that the extension accepts")
	}
	return err
}

func (d *Definition) blank(text string) bool {
	return d.ReadAs != "" && d.ReadAs != String && d.ReadAs != Selection && strings.TrimSpace(text) == ""
}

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
		accepted = slices.Contains([]string{"true", "false"}, strings.ToLower(trimmed))
	case len(d.Values) > 0:
		accepted = slices.Contains(d.Values, text)
	case len(d.Options) > 0:
		return d.checkSelection(SplitSelection(text))
	case d.numeric() != "":
		accepted = d.inRange(trimmed)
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
			return fmt.Errorf("%.60q is not one of %s", id, quoteAll(d.optionIDs()))
		case already:
			return fmt.Errorf("%.60q is there twice", id)
		}
		chosen[id] = true
	}
	return nil
}

func (d *Definition) optionIDs() []string {
	ids := make([]string, len(d.Options))
	for i, option := range d.Options {
		ids[i] = option.ID
	}
	return ids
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
		return "any of " + quoteAll(d.optionIDs()) + ", with commas between them"
	case d.numeric() != "":
		return d.describeRange()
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
		return errors.New(`a setting cannot have both "values" and "options"`)
	case !slices.Contains([]Type{"", String, Integer, Number, Duration, Boolean, Choice, Selection, JSON, Entries}, d.ReadAs):
		return fmt.Errorf(`"readAs" is %q, which is not a known type`, d.ReadAs)
	}
	for _, option := range d.Options {
		if !slices.Equal(SplitSelection(option.ID), []string{option.ID}) {
			return fmt.Errorf("the option %q cannot be stored between commas", option.ID)
		}
	}
	return d.checkBounds()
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
