package menu

import (
	"fmt"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// BenchmarkKeyPress times a key and the drawing after it, with every setting
// both registered and stored.
func BenchmarkKeyPress(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		for _, work := range []struct {
			name string
			keys []string
		}{
			{"move", []string{"down"}},
			{"jump", []string{"end", "home"}},
			{"search", []string{":s", "backspace"}},
			{"search in vain", []string{":z", "backspace"}},
			{"save", []string{"enter"}},
		} {
			b.Run(fmt.Sprint(work.name, "/", count), func(b *testing.B) {
				s := crowdedSession(b, count)
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					s.keys(work.keys[i%len(work.keys)])
				}
			})
		}
	}
}

func crowdedSession(b *testing.B, count int) session {
	s := newSession(b, "", "")
	extensions := make([]registry.Extension, count/20)
	var changes []settingsstore.Change
	for i := range count {
		extension := &extensions[i/20]
		id := fmt.Sprint("setting-", i%20)
		extension.Name = fmt.Sprint("an-extension-", i/20)
		extension.Settings = append(extension.Settings, registry.Definition{
			ID: id, Label: fmt.Sprint("Setting number ", i), Description: "What This One Is For, In A Sentence", Default: "on", Values: []string{"on", "off"},
		})
		changes = append(changes, settingsstore.Change{Key: settingsstore.Key{Extension: extension.Name, ID: id}, Text: "off"})
	}
	assert.NoError(b, s.registry.Register(extensions...))
	assert.NoError(b, s.registry.Store().Apply(settingsstore.Global, changes...))
	s.show(contentsOf(s.registry.Read(), s.options))
	s.keys("home")
	return s
}
