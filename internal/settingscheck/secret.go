package settingscheck

import (
	"slices"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// Mask stands in for a secret. It does not give away the secret's length.
const Mask = "********"

// Shown returns text as it may be shown for a setting. An empty secret stays
// empty, so that the user can see that none is set.
func Shown(setting registry.Setting, text string) string {
	if setting.IsSecret() && text != "" {
		return Mask
	}
	return text
}

// HoldsSecret reports whether the global file has a value for a secret setting.
func HoldsSecret(s registry.Snapshot) bool {
	return slices.ContainsFunc(s.Settings(s.Global.Extensions()...), func(setting registry.Setting) bool {
		text, _ := setting.In(settingsstore.Global)
		return setting.IsSecret() && text != ""
	})
}
