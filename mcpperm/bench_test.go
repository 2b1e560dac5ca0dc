package mcpperm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

// crowded returns a manager of 50 servers with that many rules among them.
func crowded(b *testing.B, rules int) *mcpperm.Manager {
	var servers, members []string
	for i := range 50 {
		servers = append(servers, fmt.Sprintf(`"server-%d":{}`, i))
	}
	for i := range rules {
		shape := []string{`"server-%d:tool_%d":"deny"`, `"server-%d:get_%d_*":"allow"`, `"*-%d:*_%d_all*":"ask"`}[i%3]
		members = append(members, fmt.Sprintf(shape, i%50, i))
	}
	return newHome(b).write(serverFile, `{"mcpServers":{`+strings.Join(servers, ",")+`}}`).
		permit(globalFile, `{"mcp":{"*":"ask",`+strings.Join(members, ",")+`}}`).open(mcpperm.Options{})
}

func BenchmarkDecide(b *testing.B) {
	for _, rules := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			manager := crowded(b, rules)
			manager.Decide(read)
			for b.Loop() {
				manager.Decide(mcpperm.Call{Tool: "server-7_list_issues"})
			}
		})
	}
}

func BenchmarkListing5000Tools(b *testing.B) {
	manager := crowded(b, 100)
	tools := make([]mcpperm.Tool, 5000)
	for i := range tools {
		tools[i] = mcpperm.Tool{Server: fmt.Sprint("server-", i/100), Name: fmt.Sprint("list_issues_", i)}
	}
	for b.Loop() {
		policy := manager.Policy(mcpperm.Caller{})
		for _, tool := range tools {
			policy.Denies(tool.Server, tool.Name)
		}
	}
}

func BenchmarkReview(b *testing.B) {
	for _, rules := range []int{1000, 10000} {
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			manager := crowded(b, rules)
			for b.Loop() {
				manager.Review(mcpperm.Caller{})
			}
		})
	}
}

func BenchmarkPathDeniesOnManyValues(b *testing.B) {
	var rules, records []string
	for i := range 10 {
		rules = append(rules, fmt.Sprintf(`"db(~/secret%d/*)":"deny"`, i))
	}
	for i := range 5000 {
		records = append(records, fmt.Sprintf(`{"id":%d,"name":"user %[1]d","mail":"u%[1]d@example.test"}`, i))
	}
	manager := withGlobal(b, `{"mcp":{"db":"allow",`+strings.Join(rules, ",")+`}}`)
	for b.Loop() {
		manager.Decide(run(`{"rows":[` + strings.Join(records, ",") + `]}`))
	}
}
