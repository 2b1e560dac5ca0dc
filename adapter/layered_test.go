package adapter_test

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

type own struct {
	Depth   int      `json:"depth"`
	Command string   `json:"command"`
	Names   texts    `json:"names"`
	Paths   []string `json:"paths"`
}

func TestLoadLayered(t *testing.T) {
	const global = `{"depth":2,"command":"g","names":{"g":"1"},"paths":["g"],"unknown":1}`
	withoutCommand := func(scope adapter.Scope, layer adapter.Object) adapter.Object {
		if scope == adapter.Project {
			delete(layer, "command")
		}
		return layer
	}
	joinPaths := func(global, project adapter.Object) adapter.Object {
		ours, _ := global["paths"].([]any)
		theirs, _ := project["paths"].([]any)
		return adapter.Object{"paths": append(ours, theirs...)}
	}
	for name, c := range map[string]struct {
		file     adapter.Layered
		project  string
		want     own
		warnings int
	}{
		"shallow merge": {adapter.Layered{}, `{"names":{"p":"2"},/**/"paths":[]}`, own{2, "g", texts{"p": "2"}, []string{}}, 0},
		"malformed":     {adapter.Layered{}, `{"depth":3`, own{2, "g", texts{"g": "1"}, []string{"g"}}, 1},
		"wrong type":    {adapter.Layered{}, `{"depth":"3","command":"p"}`, own{2, "p", texts{"g": "1"}, []string{"g"}}, 1},
		"sanitizer":     {adapter.Layered{Sanitize: withoutCommand}, `{"depth":3,"command":"p"}`, own{3, "g", texts{"g": "1"}, []string{"g"}}, 0},
		"own merge":     {adapter.Layered{Merge: joinPaths}, `{"paths":["p"]}`, own{1, "", texts{"default": "0"}, []string{"g", "p"}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			home := testbed.NewHome(t)
			home.Write(".pi/agent/own.json", global)
			home.Write("project/.pi/own.json", c.project)
			c.file.Name = "own.json"
			defaults := own{Depth: 1, Names: texts{"default": "0"}}
			got, warnings, err := adapter.LoadLayered(c.file, defaults, adapter.Options{AgentDir: home.Agent, ProjectDir: home.Project})
			assert.NoError(t, err)
			assert.Equal(t, got, c.want)
			assert.Equal(t, len(warnings), c.warnings)
			assert.Equal(t, defaults.Names, texts{"default": "0"})
		})
	}
}
