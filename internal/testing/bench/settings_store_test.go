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
	bare, ours := piHomes(b, false)
	compare(b, row{
		work: "Pi's start, as above, with an extension that uses the store", ours: startWithExample(b, ours),
		peerName: "Pi with that extension alone", peer: startWithExample(b, bare),
		target: held(within(1.09)), samples: 61,
	})
}

func startWithExample(b *testing.B, home *testbed.Home) sampler {
	example := os.DirFS(filepath.Join(testbed.Root(), "docs/examples/weather"))
	check(b, os.CopyFS(home.Path(".pi/agent/extensions/weather"), example))
	home.Write(".pi/agent/settings-extensions.json", object{"weather": object{"city": "Lima"}})
	return func() time.Duration {
		begun := time.Now()
		defer startPi(home).Close()
		return time.Since(begun)
	}
}
