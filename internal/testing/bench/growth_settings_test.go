//go:build bench && linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// homeWithSettings has so many settings, registered and stored, and an agent for each 50.
func homeWithSettings(b *testing.B, count int) *testbed.Home {
	b.Helper()
	home := testbed.NewHome(b)
	store, _ := storeOfSize(b, home, count/20)
	var extensions []registry.Extension
	for _, name := range store.Read(settingsstore.Global).Extensions() {
		extension := registry.Extension{Name: name}
		for _, id := range store.Read(settingsstore.Global).IDs(name) {
			extension.Settings = append(extension.Settings, registry.Definition{ID: id, Label: "The label of " + id})
		}
		extensions = append(extensions, extension)
	}
	check(b, registry.New(store).Register(extensions...))
	for i := range count / 50 {
		home.Write(fmt.Sprintf(".pi/agent/agents/agent%d.md", i), "---\ntools: read, grep\n---\n"+strings.Repeat("Look closely.\n", 100))
	}
	home.Write("project/models.json", []object{{"provider": "p", "id": "m"}})
	return home
}

// BenchmarkSettingsGrowth sets 10,000 settings and 200 agents beside a tenth of each.
func BenchmarkSettingsGrowth(b *testing.B) {
	usual, large := homeWithSettings(b, 1000), homeWithSettings(b, 10_000)
	for _, command := range [][3]string{
		{"get", "extension-0 setting-7", "a value"},
		{"set", "extension-0 setting-8 new", ""},
		{"list", "", "setting-999"},
		{"doctor", "", "No problems"},
		{"subagents show", "", "maxConcurrent"},
		{"subagents list", "", "agent19"},
		{"subagents route", "agent7 --parent p/m --models models.json", "p/m"},
	} {
		line, want := command[0]+" "+command[1], command[2]
		compare(b, row{
			work: "`" + command[0] + "`, 10,000 settings and 200 agents, CPU", peerName: "a tenth of each", target: within(10),
			ours: commandCPU(b, large, line, want), peer: commandCPU(b, usual, line, want), samples: 7,
		})
	}
}
