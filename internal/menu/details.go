package menu

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

// valuesLine shows what each scope holds, the one in force in bold.
func (r *row) valuesLine(width int) string {
	scopes := r.scopesWithValues()
	inForce, _ := r.InForce()
	var parts []string
	for i, scope := range scopes {
		text, _ := r.In(scope)
		// Each gets an equal share of what those before it have left.
		value := showStored(r.Setting, text, max(width/(len(scopes)-i)-len(scope)-1, 1))
		if scope == inForce.Origin {
			value = bold.on(value)
		}
		part := scopeStyle(scope).on(string(scope)) + " " + value
		parts = append(parts, part)
		width -= widthOf(part + gap)
	}
	return strings.Join(parts, gap)
}

func (r *row) scopesWithValues() []settingsstore.Scope {
	var scopes []settingsstore.Scope
	for _, scope := range []settingsstore.Scope{settingsstore.Project, settingsstore.Global, settingsstore.Default} {
		if _, ok := r.In(scope); ok {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// explanation says why a value is ignored, or else what the setting is for.
func (r *row) explanation(width int) string {
	if len(r.Ignored) > 0 {
		return fmt.Sprintf("The %s value is ignored: %v.", r.Ignored[0].Origin, r.Ignored[0].Reason)
	}
	definition := r.definition()
	text := cmp.Or(definition.Description, "Takes "+definition.Accepts()+".")
	if definition.Description == "" && len(definition.Options) > 0 {
		text = "Takes any of its options, in the order that you give them."
	}
	if widthOf(head(r.label(), width)) > newColumns(width, width).label {
		return r.label() + ": " + text // The list has cut it short.
	}
	return text
}
