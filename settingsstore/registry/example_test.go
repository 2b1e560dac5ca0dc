package registry_test

import (
	"fmt"
	"os"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, _ := settingsstore.Open(settingsstore.Options{AgentDir: dir + "/agent", ProjectDir: dir})

	settings := registry.New(store)
	err := settings.Register(registry.Extension{Name: "weather", Settings: []registry.Definition{
		{ID: "units", Label: "Units", Default: "metric", Values: []string{"metric", "imperial"}},
	}})
	if err != nil {
		fmt.Println(err)
		return
	}

	units := settings.Read().Setting(settingsstore.Key{Extension: "weather", ID: "units"})
	fmt.Println(units.InForce())
	fmt.Println(units.Check(settingsstore.Global, "kelvin"))
	// Output:
	// {metric default} true
	// "kelvin" is not one of "metric", "imperial"
}
