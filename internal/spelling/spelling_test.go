package spelling_test

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/spelling"
)

func TestNearest(t *testing.T) {
	candidates := []string{"github", "drop_table", "drop_view", "db"}
	for word, want := range map[string]string{"gihtub": "github", "GitHub": "github", "drop-tabel": "drop_table", "dbb": "db", "weather": "", "": ""} {
		if got := spelling.Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
