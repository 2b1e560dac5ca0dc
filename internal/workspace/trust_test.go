package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func TestTheClosestSavedDecisionCounts(t *testing.T) {
	temporary, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	dirs := pi.Dirs{Agent: t.TempDir(), Project: temporary}
	project, parent := rawjson.Quote(dirs.Project), rawjson.Quote(filepath.Dir(dirs.Project))
	link := filepath.Join(t.TempDir(), "link")
	testbed.Symlink(t, dirs.Project, link)
	dirs.Project = link
	trust := workspace.In(dirs, pi.AsSaved)
	for saved, want := range map[string]bool{
		`{}`:                      false,
		`{` + project + `: true}`: true,
		`{` + parent + `: true}`:  true,
		`{` + parent + `: true, ` + project + `: false}`: false,
		`{` + parent + `: true, ` + project + `: null}`:  true,
		`{` + project + `: "true"}`:                      false,
		`{` + project + `: true`:                         false,
	} {
		assert.NoError(t, dirs.Global("trust.json").Write(saved))
		if got := trust.Trust(); got.Trusted != want || got.Reason == "" {
			t.Errorf("%s: got %+v", saved, got)
		}
		if !workspace.In(dirs, pi.Approved).Trusted() || workspace.In(dirs, pi.FlagApproval(true, true)).Trusted() {
			t.Errorf("%s overrode a flag", saved)
		}
	}
}
