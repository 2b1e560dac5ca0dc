package version

import (
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func TestTheChangelogStartsWithThisVersionAsPiReadsIt(t *testing.T) {
	changelog, err := os.ReadFile("../../CHANGELOG.md")
	assert.NoError(t, err)
	_, entries, _ := strings.Cut(string(changelog), "\n## ")
	if !strings.HasPrefix(entries, "["+String()+"]") {
		t.Errorf("the first heading is %.20q, want [%s]", entries, String())
	}
}
