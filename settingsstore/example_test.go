package settingsstore_test

import (
	"fmt"
	"os"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	// The zero Options mean Pi's agent directory and the working directory.
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: dir + "/agent", ProjectDir: dir})
	if err == nil {
		err = store.Set(settingsstore.Global, "weather", "city", "Oslo")
	}
	if err == nil {
		err = store.Set(settingsstore.Project, "weather", "city", "Lima")
	}
	if err != nil {
		fmt.Println(err)
		return
	}

	inForce, _ := store.Get("weather", "city")
	fmt.Println(inForce.Text, "from the", inForce.Origin)
	fmt.Println(store.Read(settingsstore.Global).Get("weather", "city"))
	// Output:
	// Lima from the project
	// Oslo true
}
