package subagents_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/subagents"
)

func openStore(t *testing.T) subagents.Store {
	t.Helper()
	store, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: t.TempDir(), ProjectDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func save(t *testing.T, store subagents.Store, scope adapter.Scope, id, text string) {
	t.Helper()
	if err := store.Save(scope, adapter.SetText(id, text)); err != nil {
		t.Fatal(err)
	}
}

func TestDefaults(t *testing.T) {
	want := subagents.Settings{
		MaxConcurrent: 4, WrapUpTurns: 2, ConsumedSessionRetentionMinutes: 10, UnconsumedSessionRetentionMinutes: 720,
		AbortAllOnInterrupt: true, MidRunUpdates: true, ExcludedExtensionPackages: []string{}, Routing: subagents.RouteAll,
		PromptInheritance: map[string]subagents.Inheritance{}, FamilyProfiles: map[string]subagents.Profile{},
	}
	if diff := cmp.Diff(want, openStore(t).Load().Values); diff != "" {
		t.Error(diff)
	}
}

func TestValuesAreRefined(t *testing.T) {
	store := openStore(t)
	save(t, store, adapter.Global, "defaultMaxTurns", "1")
	save(t, store, adapter.Project, "excludedExtensionPackages", `[" npm:a ", "", "npm:a", "npm:b"]`)
	got := store.Load().Values
	want := []string{"npm:a", "npm:b"}
	if diff := cmp.Diff(want, got.ExcludedExtensionPackages); diff != "" || got.DefaultMaxTurns != 2 {
		t.Error(diff, got.DefaultMaxTurns)
	}
}

func TestProfilesMergePerFamilyAndInheritanceIsReplacedWhole(t *testing.T) {
	store := openStore(t)
	const sized = `{"group":"size","tiers":[{"tier":"","size":"L","fallbacks":["x"]}]}`
	save(t, store, adapter.Global, "familyProfiles", `{"a":`+sized+`,"b":`+sized+`}`)
	save(t, store, adapter.Project, "familyProfiles.b", `{"group":"planner-worker","tiers":[{"tier":"pro","class":"planner"}]}`)
	save(t, store, adapter.Global, "promptInheritance", `{"a":"portable"}`)
	save(t, store, adapter.Project, "promptInheritance", `{"b":"portable"}`)
	got := store.Load().Values
	if got.FamilyProfiles["a"].Group != subagents.BySize || got.FamilyProfiles["b"].Group != subagents.ByRole || got.FamilyProfiles["b"].Tiers[0].Role != "planner" {
		t.Errorf("got %+v", got.FamilyProfiles)
	}
	if diff := cmp.Diff(map[string]subagents.Inheritance{"b": subagents.Portable}, got.PromptInheritance); diff != "" {
		t.Error(diff)
	}
}

func TestBadValuesAreRefusedWithTheirPath(t *testing.T) {
	store := openStore(t)
	for _, c := range [][3]string{
		{"maxConcurrent", "0", "1024"},
		{"maxConcurrent", "1025", "1024"},
		{"defaultMaxTurns", "10001", "10000"},
		{"defaultMaxCost", "-0.5", "10000"},
		{"defaultTimeoutMinutes", "-1", "20160"},
		{"wrapUpTurns", "0", "1000"},
		{"consumedSessionRetentionMinutes", "20161", "20160"},
		{"unconsumedSessionRetentionMinutes", "0", "20160"},
		{"promptInheritance", `{"p":"some"}`, `p: must be "full"`},
		{"familyProfiles.f", `{"group":"speed","tiers":[]}`, "group:"},
		{"familyProfiles.f", `{"group":"size"}`, "tiers:"},
		{"familyProfiles.f", `{"group":"size","tiers":[{"tier":"a","size":"XXL"}]}`, "tiers[0].size"},
		{"familyProfiles.f", `{"group":"size","tiers":[{"tier":"a","class":"worker"}]}`, "tiers[0].role"},
		{"familyProfiles.f", `{"group":"planner-worker","tiers":[{"tier":"a"}]}`, "tiers[0].role"},
		{"familyProfiles.f", `{"group":"size","tiers":[{"tier":"a","size":"S"},{"tier":"A","size":"L"}]}`, "tiers[1].tier"},
		{"familyProfiles.f", `{"group":"size","tiers":[{"tier":"a","size":"S","price":1}]}`, "tiers[0].price"},
	} {
		if err := store.Save(adapter.Project, adapter.SetText(c[0], c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s = %s: got %v, want a mention of %s", c[0], c[1], err, c[2])
		}
	}
}
