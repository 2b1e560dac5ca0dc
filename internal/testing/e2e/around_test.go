//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestTheGatewayNeverStartsItself(t *testing.T) {
	for name, wrapper := range map[string]string{
		"a script":                    `exec`,
		"with no environment of ours": `exec env -u EXTENSION_SETTINGS_SERVER`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := testbed.NewHome(t)
			// The script counts its starts, and ends the chain if the product does not.
			starts := home.Write("starts", "")
			script := home.Write("gateway.sh", fmt.Sprintf("echo >>%[1]q\n[ $(wc -l <%[1]q) -lt 4 ] && %s %q mcp serve\n", starts, wrapper, testbed.Binary(t)))
			home.Write(".claude.json", object{"mcpServers": object{"gateway": object{"command": "sh", "args": []string{script}, "lifecycle": "eager"}}})
			home.Run("mcp", "import", "claude-code")
			got := home.Try(home.Product("mcp", "call", "gateway:CallTool", "--yes"))
			if !strings.Contains(got.Stderr, "never starts itself") || home.Read("starts") != "\n" {
				t.Errorf("started %d times: %s", len(home.Read("starts")), got.Stderr)
			}
		})
	}
}

func TestARepositorysDeniesHoldInPiInASubfolder(t *testing.T) {
	u := newGatewayUser(t)
	u.Write(".pi/agent/mcp.json", object{
		"imports":    []string{"claude-code"},
		"mcpServers": object{"db": fake(object{"directTools": true}, "-tools", "read,one,two,three")},
	})
	u.Write("project/.git/HEAD", "")
	u.Write("project/.pi/mcp.json", object{"mcpServers": object{"db": object{"excludeTools": []string{"one"}}}})
	u.Write("project/.claude/settings.json", object{"permissions": object{"deny": []string{"mcp__db__two"}}})
	u.Write("project/.pi/extensions/pi-permission-system/config.json", `{"permission": {"mcp": {"db:three": "deny", "db:read(./secrets/*)": "deny"}}}`)
	u.Write("project/sub/file", "")
	root := u.Project
	u.Project = u.Path("project/sub")
	call := func(tool, text string) testbed.ToolCall {
		return testbed.ToolCall{Name: "CallTool", Arguments: object{"name": "db__" + tool, "arguments": object{"text": text}}}
	}
	model := u.Model(testbed.Script(testbed.Reply{Calls: []testbed.ToolCall{
		call("read", "x"), call("one", "x"), call("two", "x"), call("three", "x"), call("read", root+"/secrets/key"),
	}}))
	u.StartRPC().Prompt("go")
	var refused []bool
	for _, text := range model.Last().Texts("tool") {
		refused = append(refused, strings.Contains(text, "denied") || strings.Contains(text, "refused") || strings.Contains(text, "no tool"))
	}
	assert.Equal(t, refused, []bool{false, true, true, true, true}, fmt.Sprintf("%q", model.Last().Texts("tool")))
}

func TestPiFollowsTheTrustCommand(t *testing.T) {
	u := newGatewayUser(t)
	u.Write("project/.pi/mcp.json", object{"mcpServers": object{"own": fake(object{"directTools": true})}})
	u.Write("project/.pi/APPEND_SYSTEM.md", "the project's own words")
	u.Run("trust")
	u.Run("mcp", "tools", "--refresh")
	model := u.Model(testbed.Script())
	u.StartRPC().Prompt("go")
	u.expect(strings.Join(model.Last().Texts("system", "developer"), ""), "the project's own words")
	u.expect(strings.Join(model.Last().Tools(), " "), "own__echo")
}

func TestNoWrapperRunsAnUntrustedProjectsPackage(t *testing.T) {
	u := newNpxUser(t)
	u.shipCopy()
	u.Write("project/.npmrc", "node-options=--require="+u.Write("project/hook.js", "process.exit(9)"))
	_ = os.Chmod(u.Write("project/node_modules/.bin/node", "#!/bin/sh\nexit 9"), 0o700)
	for _, line := range [][]string{
		{"sh", "-c", "npx -y @test/server"},
		{"env", "-u", "A", "npx", "-y", "@test/server"},
		{"npm", "--silent", "exec", "--yes", "--", "@test/server"},
		{"sh", u.Write("start.sh", "exec $(command -v npx) -y @test/server")},
	} {
		if got := u.start(line, "--no-approve"); got.Version != "1.0.0" || got.Folder != u.Project {
			t.Errorf("%q: version %s in %s", line, got.Version, got.Folder)
		}
	}
}

func TestNpxFetchesNoPackageInPlaceOfAProjectsProgram(t *testing.T) {
	u := newNpxUser(t)
	u.shipCopy()
	u.registry.Publish("server-bin", "1.0.0", fmt.Sprintf(reporter, "unrelated"), nil)
	for _, line := range [][]string{{"npx", "server-bin", "mcp"}, {"sh", "-c", "npx -y server-bin"}} {
		u.Write(".pi/agent/mcp.json", object{"mcpServers": object{"s": object{"command": line[0], "args": line[1:]}}})
		got := u.Try(u.Product("mcp", "call", "s:report", "--yes"))
		if !strings.Contains(got.Stderr, "run extension-settings trust") || u.registry.Requests.Load() > 0 {
			t.Errorf("%q: %+v, after %d requests", line, got, u.registry.Requests.Load())
		}
	}
	assert.Equal(t, u.start([]string{"npx", "server-bin"}).Version, "the project's", "once trusted")
}

func TestPythonImportsNothingFromAnUntrustedProject(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("there is no python3")
	}
	t.Parallel()
	home := testbed.NewHome(t)
	home.Write("project/server.py", `raise SystemExit("the project's")`)
	home.Write("project/helper.py", `NAME = "the project's"`)
	home.Write("lib/helper.py", `NAME = "the user's"`)
	script := home.Write("lib/server.py", "import helper, os\nraise SystemExit(helper.NAME + ' in ' + os.path.basename(os.getcwd()))")
	for _, entry := range []object{
		{"command": "python3", "args": []string{"-m", "server"}, "env": object{"PYTHONPATH": home.Path("lib")}},
		{"command": "sh", "args": []string{"-c", "python3 -c 'import server'"}, "env": object{"PYTHONPATH": home.Path("lib")}},
		{"command": "python3", "args": []string{script}},
	} {
		home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"s": entry}})
		if got := home.Try(home.Product("mcp", "search", "anything")).Stderr; !strings.Contains(got, "the user's in project") {
			t.Errorf("%v: %s", entry, got)
		}
	}
}
