package settingsstore_test

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

func set(extension, id, text string) settingsstore.Change {
	return settingsstore.Change{Key: key(extension, id), Text: text}
}

func unset(extension, id string) settingsstore.Change {
	return settingsstore.Change{Key: key(extension, id), Unset: true}
}

func TestWriting(t *testing.T) {
	type changes = []settingsstore.Change
	for name, c := range map[string]struct {
		before  string
		changes changes
		after   string
	}{
		"a new file uses tabs":   {"", changes{set("a", "k", "<&>")}, "{\n\t\"a\": {\n\t\t\"k\": \"<&>\"\n\t}\n}\n"},
		"like its neighbours":    {"{\r\n  \"a\": {\r\n    \"k\": \"1\"\r\n  }\r\n}", changes{set("a", "n", "2")}, "{\r\n  \"a\": {\r\n    \"k\": \"1\",\r\n    \"n\": \"2\"\r\n  }\r\n}"},
		"a stray comma":          {`{"a":{"k":"1"},}`, changes{set("b", "k", "2")}, `{"a":{"k":"1"},"b":{"k":"2"},}`},
		"the mark goes":          {"\ufeff" + `{"a":{"k":"1"}}`, changes{set("a", "k", "2")}, `{"a":{"k":"2"}}`},
		"the last of equal keys": {`{"a":{"k":"1","k":"2"}}`, changes{set("a", "k", "3")}, `{"a":{"k":"1","k":"3"}}`},
		"unset takes every one":  {`{"a":{"k":"1","n":"0","k":"2"}}`, changes{unset("a", "k")}, `{"a":{"n":"0"}}`},
		"empty keeps the key":    {`{"a":{"k":"1"}}`, changes{set("a", "k", "")}, `{"a":{"k":""}}`},
		"no values stay":         {`{"a":{"l":[1],"k":1},"b":7}`, changes{set("a", "k", "2")}, `{"a":{"l":[1],"k":"2"},"b":7}`},
		"the last change counts": {`{"a":{"k":"1","n":"1"}}`, changes{unset("a", "k"), set("a", "k", "2"), set("a", "n", "2"), unset("a", "n")}, `{"a":{"k":"2"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if c.before != "" {
				f.write(project, c.before)
			}
			assert.NoError(t, f.Apply(project, c.changes...))
			assert.Equal(t, f.text(project), c.after)
		})
	}
}

func TestWritingWhatIsThereTouchesNothing(t *testing.T) {
	f := newFixture(t)
	f.write(global, `{"a":{"escaped":"\u0041","number":1.0,"boolean":true}}`)
	before, err := os.Stat(f.Path(global))
	assert.NoError(t, err)
	assert.NoError(t, f.Apply(global, set("a", "escaped", "A"), set("a", "number", "1.0"), set("a", "boolean", "true"), unset("a", "absent"), unset("b", "k")))
	after, err := os.Stat(f.Path(global))
	assert.NoError(t, err)
	assert.Equal(t, os.SameFile(before, after), true)
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		file         string
		change       settingsstore.Change
		line, column int
	}{
		"cut short":            {`{"a":{"k":"1"`, set("b", "k", "2"), 1, 14},
		"cut short, on unset":  {`{"a":{"k":"1"`, unset("a", "k"), 1, 14},
		"a list is in the way": {"{\n \"b\": [1]}", set("b", "k", "2"), 2, 2},
		"not UTF-8":            {`{}`, set("b", "k", "\xff"), 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.write(global, c.file)
			err := f.Apply(global, set("good", "k", "1"), c.change)
			p, _ := errors.AsType[settingsstore.Problem](err)
			if err == nil || p.Line != c.line || p.Column != c.column {
				t.Errorf("want an error at %d:%d, got %v", c.line, c.column, err)
			}
			assert.Equal(t, f.text(global), c.file)
		})
	}
}

func TestTheDefaultScopeHasNoFile(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, f.values(settingsstore.Default), values{})
	if f.Set(settingsstore.Default, "a", "k", "1") == nil {
		t.Error("it was written")
	}
}

func TestEditsAgreeWithAPlainMap(t *testing.T) {
	f := newFixture(t)
	name := rapid.SampledFrom([]string{"", "0", "-1", "a", "a.b", "@s/n", "*", "a b", `"`, `\`, "#", "é", "__proto__"})
	text := rapid.OneOf(name, rapid.String(), rapid.SampledFrom([]string{"true", "1.0", "null", "{}", "// x"}))
	change := rapid.Custom(func(t *rapid.T) settingsstore.Change {
		return settingsstore.Change{Key: key(name.Draw(t, "extension"), name.Draw(t, "id")), Text: text.Draw(t, "text"), Unset: rapid.Bool().Draw(t, "unset")}
	})
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.MapOf(name, rapid.MapOf(name, text)).Draw(t, "start")
		file, err := json.MarshalIndent(start, "", rapid.SampledFrom([]string{"", "  ", "\t"}).Draw(t, "indent"))
		assert.NoError(t, err)
		f.write(global, string(file))
		want := strictValues(t, string(file))
		changes := rapid.SliceOfN(change, 1, 12).Draw(t, "changes")
		for _, c := range changes {
			if want[c.Key] = c.Text; c.Unset {
				delete(want, c.Key)
			}
		}
		assert.NoError(t, f.Apply(global, changes...))
		assert.Equal(t, f.values(global), want)
		assert.Equal(t, strictValues(t, f.text(global)), want)
	})
}
