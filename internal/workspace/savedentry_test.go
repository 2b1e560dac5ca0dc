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
	if entry, ok := savedEntry(saved, filepath.FromSlash("/code/app")); !ok || !entry.Bool() {
		t.Errorf("got the entry %q", entry.Key)
	}
}
