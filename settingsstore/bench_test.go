package settingsstore_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

func eachSize(b *testing.B, run func(*testing.B, fixture)) {
	for _, size := range []struct{ extensions, ids int }{{1, 20}, {50, 20}, {500, 20}, {1, 10_000}} {
		b.Run(fmt.Sprintf("%dx%d", size.extensions, size.ids), func(b *testing.B) {
			f := newFixture(b)
			var changes []settingsstore.Change
			for i := range size.extensions * size.ids {
				changes = append(changes, set(fmt.Sprint("extension-", i/size.ids), fmt.Sprint("setting-", i%size.ids), "a value of the usual length"))
			}
			assert.NoError(b, f.Apply(global, changes...))
			b.ReportAllocs()
			run(b, f)
		})
	}
}

func BenchmarkGet(b *testing.B) {
	eachSize(b, func(b *testing.B, f fixture) {
		for b.Loop() {
			f.Get("extension-0", "setting-7")
		}
	})
}

func BenchmarkSet(b *testing.B) {
	eachSize(b, func(b *testing.B, f fixture) {
		for i := 0; b.Loop(); i++ {
			assert.NoError(b, f.Set(global, "extension-0", "setting-7", strconv.Itoa(i)))
		}
	})
}
