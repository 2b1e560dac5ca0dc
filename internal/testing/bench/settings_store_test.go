//go:build bench

package bench

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// BenchmarkPiStartWithStore gives both Pis the example extension, so that the
// difference is the bridge with its store and the private copies.
func BenchmarkPiStartWithStore(b *testing.B) {
	start := func(home *testbed.Home) sampler {
		check(b, os.CopyFS(home.Path(".pi/agent/extensions/weather"), os.DirFS(filepath.Join(testbed.Root(), "docs/examples/weather"))))
		home.Write(".pi/agent/settings-extensions.json", object{"weather": object{"city": "Lima"}})
		return func() time.Duration {
			begun := time.Now()
			defer startPi(home).Close()
			return time.Since(begun)
		}
	}
	bare, ours := piHomes(b)
	compare(b, row{
		work: "Pi's start, as above, with an extension that uses the store", ours: start(ours), peerName: "Pi with that extension alone", peer: start(bare),
		target: addsAtMost(40 * time.Millisecond), samples: 61,
	})
}
