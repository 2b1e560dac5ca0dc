package mcpperm_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

func Example() {
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	manager, err := mcpperm.New(mcpperm.Options{AgentDir: dir, ProjectDir: dir, Servers: []string{"db"}})
	if err != nil {
		log.Panic(err)
	}
	for _, rule := range []mcpperm.Rule{
		{Scope: mcpperm.Global, Pattern: "db", Action: mcpperm.Deny, Reason: "production data"},
		{Scope: mcpperm.Global, Pattern: "db:read_*", Action: mcpperm.Allow},
	} {
		if _, err := manager.AddRule(rule); err != nil {
			log.Panic(err)
		}
	}

	decision := manager.Decide(mcpperm.Call{Tool: "mcp__db__read_rows"})
	fmt.Println(decision.Action, "by", decision.Rule.Pattern, "over", decision.Beaten[0].Pattern)
	fmt.Println(manager.Authorize(context.Background(), mcpperm.Request{Subject: mcpperm.Tool{Server: "db", Name: "wipe"}}))
	// Output:
	// allow by db:read_* over db
	// Permission for the call to db:wipe was refused: the rule "db" denies it (production data)
}

func ExampleTargets() {
	fmt.Println(mcpperm.Targets(mcpperm.Call{Tool: "db_wipe"}, []string{"db"}))
	// Output: [db_wipe db:wipe db wipe mcp_call]
}
