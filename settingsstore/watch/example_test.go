package watch_test

import (
	"context"
	"fmt"
	"os"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, _ := settingsstore.Open(settingsstore.Options{AgentDir: dir + "/agent", ProjectDir: dir})

	for snapshot, err := range watch.Snapshots(context.Background(), registry.New(store)) {
		if err != nil {
			fmt.Println(err)
			return
		}
		city, found := snapshot.Setting(settingsstore.Key{Extension: "weather", ID: "city"}).InForce()
		if found {
			fmt.Println("now", city.Text)
			return
		}
		fmt.Println("no city yet")
		_ = store.Set(settingsstore.Global, "weather", "city", "Oslo") // Or any other program does.
	}
	// Output:
	// no city yet
	// now Oslo
}
