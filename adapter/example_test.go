package adapter_test

import (
	"fmt"
	"os"

	"github.com/extensionsettings/extension-settings/adapter"
)

func Example() {
	type Weather struct {
		Days   int
		Cities []string
	}
	declare := func(w *Weather) []adapter.Setting {
		return []adapter.Setting{
			adapter.Int{ID: "days", Label: "Days ahead", Into: &w.Days, Default: 3, Min: 1, Max: 14},
			adapter.JSON[[]string]{ID: "cities", Into: &w.Cities},
		}
	}

	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	weather, err := adapter.Open("weather", declare, adapter.Options{AgentDir: dir + "/agent", ProjectDir: dir})
	if err == nil {
		err = weather.Save(adapter.Project, adapter.Set("cities", []string{"Oslo", "Lima"}))
	}
	if err != nil {
		fmt.Println(err)
		return
	}

	loaded := weather.Load()
	fmt.Println(loaded.Values.Days, loaded.Origin("days"))
	fmt.Println(loaded.Values.Cities, loaded.Origin("cities"))
	fmt.Println(weather.Save(adapter.Project, adapter.Set("days", 30)))
	// Output:
	// 3 default
	// [Oslo Lima] project
	// weather days: "30" is not a whole number from 1 to 14; nothing was saved
}
