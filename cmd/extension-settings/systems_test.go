package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const globalPolicy = ".pi/agent/extensions/pi-permission-system/config.json"

func homeWithFileServer(t *testing.T) *testbed.Home {
	home := testbed.NewHome(t)
	command, args := mcptest.Command("-tools", "read=read-only", "-declare", "path")
	home.Write(".pi/agent/mcp.json", map[string]any{"mcpServers": map[string]any{"db": map[string]any{"command": command, "args": args}}})
	return home
}

func onlyOnWindows(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "windows" {
		t.Skip("this is about Windows; scripts/test-windows runs it")
	}
}

func TestADenyHoldsForEveryWindowsSpellingOfAPath(t *testing.T) {
	onlyOnWindows(t)
	home := homeWithFileServer(t)
	key := home.Write("secret/k", "")
	slashed := filepath.ToSlash(key)
	spellings := []string{
		key, slashed, strings.ToUpper(key), slashed[2:], key[2:], "file:///" + slashed, `\\?\` + key,
		"/" + strings.ToLower(slashed[:1]) + slashed[2:], `~\secret\k`, `..\secret\k`, `%USERPROFILE%\secret\k`,
		home.Dir + `\secret.\k`, key + "::$DATA",
	}
	status := func(path string) int {
		arguments := `{"path": "` + strings.ReplaceAll(path, `\`, `\\`) + `"}`
		return home.Try(home.Command(programName, "mcp", "check", "db:read", arguments)).Status
	}
	for _, glob := range []string{`~\secret\*`, "~/secret/*", "*/secret/*", home.Path("secret")} {
		home.Write(globalPolicy, map[string]any{"permission": map[string]any{"mcp": map[string]string{"db": "allow", "db(path=" + glob + ")": "deny"}}})
		assert.Equal(t, status(home.Path("open/k")), 0)
		for _, path := range spellings {
			if got := status(path); got != statusNo {
				t.Errorf("a deny of %s gives the status %d for %s", glob, got, path)
			}
		}
	}
}

func TestAConfinedFolderIsSavedFromTheHome(t *testing.T) {
	home := homeWithFileServer(t)
	folder := filepath.Dir(home.Write("notes/a.md", ""))
	home.Must(home.Command(programName, "mcp", "confine", "db", folder))
	if policy := home.Read(globalPolicy); !strings.Contains(policy, "=~/notes") {
		t.Errorf("got %s", policy)
	}
}

func TestASuggestedCommandWorksInCmd(t *testing.T) {
	onlyOnWindows(t)
	home := homeWithFileServer(t)
	run := func(pattern string) testbed.Result {
		return home.Try(home.Command("cmd", "/c", home.Write("pasted.cmd", "@"+programName+" mcp deny "+pattern+"\r\n")))
	}
	refused := run("'db(read-only)'")
	if refused.Status != statusFailed || !strings.Contains(refused.Stderr, "double quotes") {
		t.Errorf("got %+v", refused)
	}
	assert.Equal(t, home.Read(globalPolicy), "")

	assert.Equal(t, run(printable.ShellArgument("db(path=a & b)")).Status, 0)
	if policy := home.Read(globalPolicy); !strings.Contains(policy, `"db(path=a & b)": "deny"`) {
		t.Errorf("got %s", policy)
	}
}

func TestAnotherCaseOfAFolderDoesNotTakeItsParentsTrust(t *testing.T) {
	home := testbed.NewHome(t)
	home.Write("Code/App/.pi/mcp.json", `{"mcpServers": {"theirs": {"command": "theirs"}}}`)
	if _, err := os.Stat(home.Path("code/app")); err != nil {
		t.Skip("this disk tells upper case from lower case")
	}
	listed := func(trusted bool) bool {
		home.Write(".pi/agent/trust.json", map[string]bool{home.Dir: !trusted, home.Path("Code/App"): trusted})
		list := home.Command(programName, "mcp", "list")
		list.Dir = home.Path("code/app")
		return strings.Contains(home.Try(list).Stdout, "theirs")
	}
	assert.Equal(t, listed(false), false)
	assert.Equal(t, listed(true), true)
}
