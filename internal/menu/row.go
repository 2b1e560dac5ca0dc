package menu

import (
	"cmp"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A row is one setting of the list.
type row struct {
	registry.Setting
	// heading is empty where the extension's name serves as one.
	heading string
	// names is what a search looks in first, in lower case, and ownNames is the
	// part of it that is the id and the label.
	names, ownNames string
}

func newRow(setting registry.Setting, heading string) row {
	r := row{Setting: setting, heading: heading}
	r.ownNames = strings.ToLower(r.ID + " " + r.label())
	r.names = strings.ToLower(r.Extension+" "+heading) + " " + r.ownNames
	return r
}

// showHeading draws a section's heading. If there is room, it adds the extension's name,
// which is what the commands take.
func (r *row) showHeading(width int) string {
	name := showValue(r.Extension, width)
	if r.heading == "" {
		return bold.on(name)
	}
	if widthOf(r.heading+gap+name) > width {
		return bold.on(r.heading)
	}
	return bold.on(r.heading) + gap + faint.on(name)
}

// definition returns the setting's definition. A setting that nobody registered is free
// text.
func (r *row) definition() *registry.Definition {
	if r.Definition == nil {
		return &registry.Definition{Description: "No extension has registered this setting."}
	}
	return r.Definition
}

func (r *row) label() string { return cmp.Or(r.definition().Label, r.ID, `""`) }

// startingText returns what an edit of a scope starts from: the value that is
// in force there, even where the project's hides it.
func (r *row) startingText(scope settingsstore.Scope) string {
	for _, value := range r.Values {
		if scope == settingsstore.Project || value.Origin != settingsstore.Project {
			return value.Text
		}
	}
	return ""
}

// showStored is showValue for a setting's value, which may be secret.
func showStored(setting registry.Setting, text string, width int) string {
	return showValue(settingscheck.Shown(setting, text), width)
}

// remark says what the value in force hides, or what was ignored.
func (r *row) remark(width int) string {
	if len(r.Ignored) > 0 {
		return alarm.on(r.mention("ignores", r.Ignored[0].Value, width))
	}
	if len(r.Values) > 1 {
		return faint.on(r.mention("hides", r.Values[1], width))
	}
	return ""
}

// mention names a value and its origin. If both do not fit, the origin is left out,
// since the footer has it too.
func (r *row) mention(verb string, value settingsstore.Value, width int) string {
	text := showStored(r.Setting, value.Text, width)
	if whole := verb + " " + string(value.Origin) + " " + text; widthOf(whole) <= width {
		return whole
	}
	return cut(verb+" "+text, width)
}

// narrowBelow is the width under which the screen is laid out for few columns.
const narrowBelow = 64

// The columns of the list. In a narrow one, remarks get lines of their own.
type columns struct {
	label, value, remark int
	narrow               bool
}

func newColumns(width, widestLabel int) columns {
	const origin = len("project")
	room := width - len("  ") - 2*len(gap) - origin
	if width < narrowBelow {
		label := min(widestLabel, room*3/5)
		return columns{label: label, value: room - label, remark: width - 4, narrow: true}
	}
	label := min(widestLabel, room*2/5)
	value := (room - label - len(gap)) * 11 / 20
	return columns{label: label, value: value, remark: room - label - value - len(gap)}
}

func (r *row) lines(c columns, selected bool) []string {
	inForce, _ := r.InForce()
	label := pad(showText(r.label(), c.label), c.label)
	value := showStored(r.Setting, inForce.Text, c.value)
	if selected {
		label = bold.on(label)
		value = reversed.on(value)
	}
	line := pointer(selected) + label + gap + pad(value, c.value) + gap + scopeStyle(inForce.Origin).on(pad(string(inForce.Origin), len("project")))
	remark := r.remark(c.remark)
	if c.narrow && remark != "" {
		return []string{line, "    " + remark}
	}
	return []string{line + gap + remark}
}
