package subagents_test

import (
	"fmt"
	"log"

	"github.com/extensionsettings/extension-settings/subagents"
)

func ExampleRouter_Route() {
	levels := []subagents.Level{subagents.Low, subagents.Medium, subagents.High}
	router := subagents.Router{
		Parent:   "anthropic/claude-opus-5-5",
		Thinking: subagents.High,
		Models: []subagents.Model{
			{Provider: "anthropic", ID: "claude-opus-5-5", Levels: levels},
			{Provider: "anthropic", ID: "claude-haiku-5-5", Levels: levels},
			{Provider: "anthropic", ID: "claude-haiku-4-5", Levels: levels},
		},
	}
	route, err := router.Route(subagents.Agent{ID: "explore"}, subagents.Override{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(route.Model, route.Thinking)
	fmt.Println(route.Reason)
	// Output:
	// anthropic/claude-haiku-5-5 medium
	// explore uses a smaller model than your claude-opus-5-5; thinking is medium, a step below your high
}
