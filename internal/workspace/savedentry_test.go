package workspace

import (
	"path/filepath"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

func TestTrustKeysAreComparedAsPiComparesThem(t *testing.T) {
	saved, err := jsonfile.Parse("trust.json", []byte(`{"/Code/app": null, "/CODE/App": false, "/code/app/": true}`))
	if err != nil {
		t.Fatal(err)
	}
	for goos, want := range map[string]bool{"windows": false, "linux": true} {
		if entry, ok := savedEntry(saved, filepath.FromSlash("/code/app"), goos); !ok || entry.Bool() != want {
			t.Errorf("%s: got the entry %q", goos, entry.Key)
		}
	}
}
