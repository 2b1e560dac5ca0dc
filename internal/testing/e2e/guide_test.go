//go:build e2e

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// TestTheGuideCanBePasted runs each command of the guide in order, as a new user would.
func TestTheGuideCanBePasted(t *testing.T) {
	t.Parallel()
	home := testbed.NewHome(t).WithNode()
	home.Model(testbed.Script(
		testbed.Say("In main.go"),
		testbed.Call("write", object{"path": "version.go", "content": "package main\n"}),
		testbed.Say("Added"),
	))
	shell := func(line string) string {
		return home.Must(home.Command("sh", "-c", `exec 2>&1; PATH="$0:$PATH"; `+line, filepath.Dir(testbed.Binary(t))))
	}
	shell("git init -q && extension-settings install")

	var output strings.Builder
	page := home.Read(filepath.Join(testbed.Root(), "docs", "guide.md"))
	for _, command := range regexp.MustCompile(`(?m)^extension-settings .*$`).FindAllString(page, -1) {
		// The tests have the server installed, and reach no registry.
		output.WriteString(shell(strings.Replace(command, "npx -y @modelcontextprotocol/server-filesystem", "mcp-server-filesystem", 1)))
	}
	for _, promised := range []string{"connected", "Allowed directories", "In main.go", "\n2\n", "No problems found"} {
		assert.Equal(t, strings.Contains(output.String(), promised), true, promised, output.String())
	}
	shell(regexp.MustCompile(`extension-settings subagents apply \w+`).FindString(output.String()))
	assert.Equal(t, shell("cat version.go"), "package main\n")
}
