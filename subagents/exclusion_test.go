package subagents_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/subagents"
)

func TestExclusionsMatchAPackageHoweverItIsPinned(t *testing.T) {
	for _, c := range []struct {
		excluded, configured string
		dropped              bool
	}{
		{"npm:@a/b", "npm:@a/b@1.2.3", true},
		{"@a/b@1", "npm:@a/b", true},
		{"git:github.com/a/b", "https://github.com/a/b.git@v2", true},
		{"git:git@github.com:a/b", "git:github.com/a/b", true},
		{"./tools/", "./tools", true},
		{"npm:@a/b", "npm:@a/bc", false},
		{"/x/@a/b", "/x/@a/c", false},
		{"npm:", "", false},
	} {
		kept, _, _ := subagents.Exclusions{Sources: []string{c.excluded}}.Apply([]subagents.Extension{{Path: "index.ts", Package: c.configured}})
		if (len(kept) == 0) != c.dropped {
			t.Errorf("%+v: kept %v", c, kept)
		}
	}
}

func TestOnlyTheUserCanDropThePermissionExtension(t *testing.T) {
	const gate = "npm:@gotgenes/pi-permission-system"
	loaded := []subagents.Extension{{Path: "a.ts", Package: gate}, {Path: "b.ts", Package: "npm:b"}, {Path: "c.ts", Package: "npm:b"}}
	exclusions := subagents.Exclusions{Sources: []string{gate, "npm:b"}}
	if kept, _, _ := exclusions.Apply(loaded); kept != nil {
		t.Errorf("the user's exclusions kept %v", kept)
	}
	exclusions.ByProject = true
	kept, dropped, spared := exclusions.Apply(loaded)
	if diff := cmp.Diff([]any{loaded[:1], []string{"npm:b"}, []string{gate}}, []any{kept, dropped, spared}); diff != "" {
		t.Error(diff)
	}
}

func TestAProjectsExclusionsNeedItsTrust(t *testing.T) {
	home := testbed.NewHome(t)
	home.Write(".pi/agent/settings-extensions.json", `{"pi-tiered-subagents":{"excludedExtensionPackages":"[\"npm:mine\"]"}}`)
	home.Write("project/.pi/settings-extensions.json", `{"pi-tiered-subagents":{"excludedExtensionPackages":"[\"npm:guard\"]"}}`)
	store, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: home.Agent, ProjectDir: home.Project})
	if err != nil {
		t.Fatal(err)
	}
	for trusted, want := range map[bool]string{true: "npm:guard", false: "npm:mine"} {
		if diff := cmp.Diff([]string{want}, store.InForce().ExcludedExtensionPackages.InProject(trusted).Sources); diff != "" {
			t.Errorf("trusted is %v: %s", trusted, diff)
		}
	}
}
