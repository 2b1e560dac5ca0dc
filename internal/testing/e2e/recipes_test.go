//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// TestEveryRecipeNarrowsAndWritesStillAsk pastes each of the manual's recipes after the first.
func TestEveryRecipeNarrowsAndWritesStillAsk(t *testing.T) {
	t.Parallel()
	// By the recipe's title: a call that it must refuse, a read that still runs, and a write that still asks.
	const notes = `'{"path":"~/notes/a"}'`
	calls := map[string][3]string{
		"Only one folder":                      {`files:read_text_file '{"path":"~/b"}'`, "files:read_text_file " + notes, "files:write_file " + notes},
		"Only one GitHub organization":         {`github:get '{"owner":"x"}'`, `github:get '{"owner":"acme"}'`, `github:put '{"owner":"acme"}'`},
		"No `DROP` statement, in any argument": {`db:put '{"query":"DROP TABLE t"}'`, `db:get '{"query":"select 1"}'`, "db:put"},
		"No `.env` or `.env.local` file":       {`files:move_file '{"source":"app/.env.local/"}'`, "files:read_text_file " + notes, "files:write_file " + notes},
		"No deleting anywhere":                 {"db:delete_rows", "db:get", "db:put"},
		"No use of one server":                 {"db:get", "docs:get", "docs:put"},
		"An agent with only one server":        {"db:get --agent librarian", "docs:get --agent librarian", "docs:put --agent librarian"},
	}
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "reference", "permissions.md"))
	assert.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "| You want | Run |")
	table, _, _ = strings.Cut(table, "\n\n")
	recipes := regexp.MustCompile("(?m)^\\| (.*) \\| `(.*)` \\|$").FindAllStringSubmatch(table, -1)
	assert.Equal(t, len(recipes), len(calls)+1)
	for _, recipe := range recipes[1:] {
		t.Run(recipe[1], func(t *testing.T) {
			home := testbed.NewHome(t).WithNode()
			home.Write("notes/a", "")
			command, args := mcptest.Command("-tools", "get=read-only,put,delete_rows", "-declare", "owner,query")
			fake := object{"command": command, "args": args}
			files := object{"command": "mcp-server-filesystem", "args": []string{"~"}}
			home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"files": files, "github": fake, "db": fake, "docs": fake}})
			shell := func(line string) testbed.Result {
				return home.Try(home.Command("sh", "-c", `PATH="$0:$PATH"; `+line, filepath.Dir(testbed.Binary(t))))
			}
			assert.Equal(t, shell(recipes[0][2]+" && "+strings.ReplaceAll(recipe[2], `\|`, "|")).Status, 0)
			for i, want := range []string{"deny", "allow", "ask"} {
				got := shell("extension-settings mcp check " + calls[recipe[1]][i])
				assert.Equal(t, strings.SplitN(got.Stdout, "\n", 2)[0], want, got)
			}
		})
	}
}
