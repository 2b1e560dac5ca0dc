package registry_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

func TestABadDefinitionIsReportedAndTheOthersStand(t *testing.T) {
	for bad, reason := range map[string]string{
		`7`:                                   `no "id"`,
		`{"label":"L"}`:                       `no "id"`,
		`{"id":"first"}`:                      "same id",
		`{"id":"x","defaultValue":[]}`:        `"defaultValue" must be a string, not a list`,
		`{"id":"x","values":"a"}`:             `"values" is not a list`,
		`{"id":"x","options":["a"]}`:          `"options" has an item`,
		`{"id":"x","options":[{"id":"a,b"}]}`: "between commas",
		`{"id":"x","values":["a"],"options":[{"id":"a"}]}`:     "both",
		`{"id":"x","min":2,"max":1}`:                           "above",
		`{"id":"x","min":5,"readAs":"duration"}`:               `the bound "5" is not a duration`,
		`{"id":"x","min":"1h","max":"5m","readAs":"duration"}`: "above",
		`{"id":"x","min":0.5}`:                                 "whole number",
	} {
		extension, problems, err := registry.Parse("event", []byte("{\"name\":\"a\",\"settings\":[{\"id\":\"first\"},\n"+bad+`,{"id":"last"}]}`))
		assert.NoError(t, err)
		assert.Equal(t, extension.Settings, definitions{{ID: "first"}, {ID: "last"}})
		if len(problems) != 1 || problems[0].Line != 2 || !strings.Contains(problems[0].Message, reason) {
			t.Errorf("%s: got %v", bad, problems)
		}
	}
}

func TestWhatJavaScriptWouldPutUpWithIsAccepted(t *testing.T) {
	extension, problems, err := registry.Parse("event", []byte(`{"name":"a","settings":[
		{"id":"n","defaultValue":30,"values":[10,30],"description":null,"icon":{}},{"id":"b","readAs":"boolean"}]}`))
	assert.NoError(t, err)
	assert.Equal(t, problems, nil)
	assert.Equal(t, extension.Settings, definitions{{ID: "n", Default: "30", Values: []string{"10", "30"}}, {ID: "b", ReadAs: registry.Boolean, Values: []string{"true", "false"}}})
}

func TestAnUnusablePayload(t *testing.T) {
	for _, payload := range []string{"", "[]", `{"name":1,"settings":[]}`, `{"name":"a"}`, `{"name":"a","settings":[`} {
		if _, _, err := registry.Parse("event", []byte(payload)); err == nil {
			t.Errorf("%q was accepted", payload)
		}
	}
}

// What Parse lets through can be registered, and is read back the same.
func FuzzParse(f *testing.F) {
	f.Add(`{"name":"a","settings":[{"id":"x","values":["a",1],"min":1},{"id":"y","options":[{"id":"o"}],"readAs":"entries"}]}`, "o")
	f.Add(`{"name":"a","settings":[{"id":"x","readAs":"number","min":0,"max":2.5,"reload":false},{"id":"y","readAs":"duration","min":"1s"}]}`, "1")
	f.Fuzz(func(t *testing.T, payload, text string) {
		extension, _, err := registry.Parse("event", []byte(payload))
		if err != nil {
			return
		}
		assert.NoError(t, extension.Check())
		for _, definition := range extension.Settings {
			_ = definition.Check(text)
		}
		encoded, err := json.Marshal(extension)
		assert.NoError(t, err)
		again, _, err := registry.Parse("event", encoded)
		assert.NoError(t, err)
		assert.Equal(t, again, extension)
	})
}
