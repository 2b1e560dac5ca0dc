//go:build e2e && windows

package e2e

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestThePackageGatesCallsInPiOnWindows(t *testing.T) {
	home := testbed.NewHome(t)
	secret := home.Write("secret/key", "")
	home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": fake(object{}, "-tools", "args", "-declare", "path")}})
	home.Write(policyFile, object{"permission": object{"mcp": object{"db": "allow", `db(path=~\secret\*)`: "deny"}}})
	call := func(path string) testbed.Reply {
		return testbed.Call("CallTool", object{"name": "db__args", "arguments": object{"path": path}})
	}
	model := home.Model(testbed.Script(call("notes.txt"), call(strings.ToUpper(secret))))
	home.Must(home.Pi("install", home.NPMPackage()))
	home.Must(home.Pi("--print", "go"))
	expectEach(t, model.Last().Texts("tool"), `{"path":"notes.txt"}`, "denies")
}

func TestAnInstallGatesPisOwnMCPOnWindows(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{"mcp":"deny"}`)
	expectEach(t, h.converse([]testbed.Reply{testbed.Call("mcp__db__args", nil)}), "denies")
}
