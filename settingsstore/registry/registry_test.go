package registry_test

import (
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

type definitions = []registry.Definition

func newRegistry(t *testing.T, builtin ...registry.Extension) (*registry.Registry, *testbed.Home) {
	t.Helper()
	home := testbed.NewHome(t)
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	assert.NoError(t, err)
	return registry.New(store, builtin...), home
}

func TestEveryFieldSurvivesTheDisk(t *testing.T) {
	r, home := newRegistry(t)
	want := definitions{
		{ID: "a", Label: "<A>", Description: "d", Default: "x", Values: []string{"x", ""}, ReadAs: registry.Choice},
		{ID: "", Options: []registry.Option{{ID: "o", Label: "O"}}, Hidden: true, GlobalOnly: true},
		{ID: "n", Min: new(0), Max: new(9)},
	}
	assert.NoError(t, r.Register(registry.Extension{Name: "0", Settings: want}))
	assert.Equal(t, registry.New(r.Store()).Read().Definitions("0"), want)
	assert.Equal(t, home.Read(r.Store().Path(settingsstore.Global)), "")
}

func TestRegisteringReplacesOneNameAndTouchesNothingIfUnchanged(t *testing.T) {
	r, _ := newRegistry(t)
	a, b := registry.Extension{Name: "a", Settings: definitions{{ID: "old"}}}, registry.Extension{Name: "b"}
	assert.NoError(t, r.Register(a, b))
	before, err := os.Stat(r.Path())
	assert.NoError(t, err)
	assert.NoError(t, r.Register(b, a))
	after, err := os.Stat(r.Path())
	assert.NoError(t, err)
	assert.Equal(t, os.SameFile(before, after), true)

	assert.NoError(t, r.Register(registry.Extension{Name: "a", Settings: definitions{{ID: "new"}}}))
	assert.Equal(t, r.Read().Definitions("a"), definitions{{ID: "new"}})
	assert.Equal(t, r.Read().Extensions(), []string{"a", "b"})
}

func TestBuiltinDefinitionsStand(t *testing.T) {
	own := definitions{{ID: "gate", GlobalOnly: true}}
	r, _ := newRegistry(t, registry.Extension{Name: "own", Settings: own})
	assert.NoError(t, r.Register(registry.Extension{Name: "own", Settings: definitions{{ID: "gate"}}}))
	assert.Equal(t, r.Read().Definitions("own"), own)
	if _, err := r.Unregister("own"); err == nil {
		t.Error("it was unregistered")
	}
}

func TestAFileThatCannotBeKeptWholeIsNotOverwritten(t *testing.T) {
	for content, next := range map[string]string{`{"version":2,"extensions":{"a":[]}}`: "upgrade", `{"version":`: "delete the file"} {
		r, home := newRegistry(t)
		home.Write(r.Path(), content)
		if err := r.Register(registry.Extension{Name: "b"}); err == nil || !strings.Contains(err.Error(), next) {
			t.Errorf("%s: got %v", content, err)
		}
		assert.Equal(t, home.Read(r.Path()), content)
		assert.Equal(t, len(settingscheck.Malformed(r.Read())), 1)
	}
}

func TestWhichValueIsInForce(t *testing.T) {
	const project, global, fallback = settingsstore.Project, settingsstore.Global, settingsstore.Default
	for name, c := range map[string]struct {
		definition      registry.Definition
		project, global string
		origin          settingsstore.Scope
		problems        int
	}{
		"an extension that reads the text gets any": {registry.Definition{Max: new(9)}, "ten", "2", project, 1},
		"a typed one passes over what is bad":       {registry.Definition{Max: new(9), ReadAs: registry.Integer}, "10", "2", global, 1},
		"and over both":                             {registry.Definition{ReadAs: registry.Boolean}, "yes", "no", fallback, 2},
		"blank clears a typed value":                {registry.Definition{ReadAs: registry.Integer}, " ", "2", global, 0},
		"blank is a string":                         {registry.Definition{ReadAs: registry.String}, "", "g", project, 0},
		"global only":                               {registry.Definition{GlobalOnly: true}, "p", "g", global, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newRegistry(t, registry.Extension{Name: "a", Settings: definitions{c.definition}})
			assert.NoError(t, r.Store().Set(project, "a", "", c.project))
			assert.NoError(t, r.Store().Set(global, "a", "", c.global))
			inForce, _ := r.Read().Setting(settingsstore.Key{Extension: "a"}).InForce()
			assert.Equal(t, inForce.Origin, c.origin)
			assert.Equal(t, len(settingscheck.All(r.Read())), c.problems)
		})
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		definition         registry.Definition
		accepted, excluded []string
	}{
		{registry.Definition{}, []string{"", "any"}, nil},
		{registry.Definition{Default: "auto", Values: []string{"a", "b"}}, []string{"a", "auto"}, []string{"", "A", " a"}},
		{registry.Definition{Default: "1", Min: new(-1), Max: new(2)}, []string{"-1", " 2 "}, []string{"", "-2", "3", "1.5", "1e0", "99999999999999999999"}},
		{registry.Definition{Options: []registry.Option{{ID: "a"}, {ID: "b"}}}, []string{"", "b,a", "a, b"}, []string{"c", "a,a"}},
		{registry.Definition{ReadAs: registry.Number, Min: new(0), MaxText: "2.5"}, []string{"0", ".5", "2.5", "1e-3"}, []string{"-0.1", "2.51", "1,5", "NaN", "0x1p0"}},
		{registry.Definition{ReadAs: registry.Number}, []string{"-7"}, []string{"Inf", "1e999", "1_0"}},
		{registry.Definition{ReadAs: registry.Duration, MinText: "0s", MaxText: "1h"}, []string{"0", "90s", "60m"}, []string{"10", "-1s", "1h1s", "1d"}},
		{registry.Definition{ReadAs: registry.Boolean}, []string{" TRUE ", "false", " "}, []string{"1", "on"}},
		{registry.Definition{ReadAs: registry.Entries}, []string{" {} "}, []string{"[]", "{", "null"}},
	} {
		for _, text := range c.accepted {
			if err := c.definition.Check(text); err != nil {
				t.Error(err)
			}
		}
		for _, text := range c.excluded {
			if c.definition.Check(text) == nil {
				t.Errorf("%q passes as %s", text, c.definition.Accepts())
			}
		}
	}
}
