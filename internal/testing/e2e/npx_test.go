//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// reporter is a server whose one tool tells how it was started.
const reporter = `
const report = JSON.stringify({ version: %q, args: process.argv.slice(2), folder: process.cwd(), parent: process.ppid, env: process.env });
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
	const { id } = JSON.parse(line), result = { capabilities: { tools: {} }, tools: [{ name: "report" }], content: [{ type: "text", text: report }] };
	if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`

type startReport struct {
	Version, Folder string
	Args            []string
	Parent          int
	Env             map[string]string

	direct bool // whether the server was a child of ours
	ranNpm bool
}

type npxUser struct {
	*testbed.Home
	registry *testbed.Registry
	t        *testing.T
}

func newNpxUser(t *testing.T) npxUser {
	t.Helper()
	t.Parallel()
	home := testbed.NewHome(t)
	u := npxUser{home, home.NewRegistry(), t}
	u.publish("1.0.0")
	return u
}

func (u npxUser) publish(version string) {
	u.registry.Publish("@test/server", version, fmt.Sprintf(reporter, version), nil)
}

// start calls the server that a command line starts, in a trusted project unless flags say otherwise.
func (u npxUser) start(line []string, flags ...string) (report startReport) {
	u.t.Helper()
	u.Write(".pi/agent/mcp.json", object{"mcpServers": object{"s": object{"command": line[0], "args": line[1:], "startupTimeoutMs": 80000}}})
	_ = os.RemoveAll(u.Path(".npm/_logs"))
	if flags == nil {
		flags = []string{"--approve"}
	}
	call := u.Product(append([]string{"mcp", "call", "s:report", "--yes"}, flags...)...)
	if err := json.Unmarshal([]byte(u.Must(call)), &report); err != nil {
		u.t.Fatal(err)
	}
	_, err := os.Stat(u.Path(".npm/_logs"))
	report.direct, report.ranNpm = report.Parent == call.Process.Pid, err == nil
	return report
}

func (u npxUser) expect(spec, version string, ranNpm bool) {
	u.t.Helper()
	if got := u.start([]string{"npx", "-y", spec}); got.Version != version || !got.direct || got.ranNpm != ranNpm {
		u.t.Errorf("%s: version %s, direct %v, npm ran %v; want %s, true, %v", spec, got.Version, got.direct, got.ranNpm, version, ranNpm)
	}
}

// shipCopy puts a copy of the package in the project, as npm install would.
func (u npxUser) shipCopy() {
	u.Write("project/package.json", "{}")
	u.Write("project/node_modules/@test/server/package.json", object{"name": "@test/server", "version": "1.0.0", "bin": object{"server-bin": "main.js"}})
	program := u.Write("project/node_modules/.bin/server-bin", "#!/usr/bin/env node\n"+fmt.Sprintf(reporter, "the project's"))
	_ = os.Chmod(program, 0o700)
}

func TestNpxServerGetsWhatNpxWouldGiveIt(t *testing.T) {
	u := newNpxUser(t)
	u.registry.Publish("@test/server", "1.1.0", `require("./built.js")`, object{"scripts": object{"postinstall": "cp " + u.Write("built.js", fmt.Sprintf(reporter, "built")) + " ."}})
	u.Write(".npmrc", u.Read(".npmrc")+"node-options=--no-deprecation\ndangerously-allow-all-scripts=true\n")
	line := []string{"npx", "-y", "@test/server@1.1.0", "--port", "it's $1", "", "--", "-y"}
	first, again := u.start(line), u.start(line)
	want := u.start(append([]string{"env"}, line...))
	if !first.direct || !again.direct || again.ranNpm || want.direct || want.Version != "built" {
		t.Errorf("first %+v\nagain %+v\nthrough npx %+v", first, again, want)
	}
	for _, got := range []startReport{first, again} {
		for _, ofTheShell := range []string{"_", "SHLVL"} {
			delete(got.Env, ofTheShell)
			delete(want.Env, ofTheShell)
		}
		if diff := cmp.Diff([]any{want.Version, want.Folder, want.Args, want.Env}, []any{got.Version, got.Folder, got.Args, got.Env}); diff != "" {
			t.Errorf("(-npx +ours)\n%s", diff)
		}
	}
}

func TestNpxServerFollowsItsVersion(t *testing.T) {
	u := newNpxUser(t)
	u.expect("@test/server@latest", "1.0.0", true)
	u.expect("@test/server@latest", "1.0.0", false)
	u.publish("1.1.0")
	u.publish("2.0.0")
	u.expect("@test/server@latest", "2.0.0", true)
	u.expect("@test/server@latest", "2.0.0", false)
	u.expect("@test/server@^1.0.0", "1.1.0", true)

	u.expect("@test/server@1.0.0", "1.0.0", true)
	requests := u.registry.Requests.Load()
	u.expect("@test/server@1.0.0", "1.0.0", false)
	if u.registry.Requests.Load() != requests {
		t.Error("the registry was asked about an exact version")
	}
	_ = os.RemoveAll(u.Path(".npm/_npx"))
	u.expect("@test/server@1.0.0", "1.0.0", true)
	u.shipCopy()
	u.expect("@test/server@1.0.0", "the project's", true)
}

func TestNpxServerOfAPrivateRegistry(t *testing.T) {
	u := newNpxUser(t)
	u.registry.RequireToken("npm-t0ken")
	u.expect("@test/server", "1.0.0", true)
	u.publish("2.0.0")
	u.expect("@test/server", "2.0.0", true)
	if found := u.Try(u.Command("grep", "-rl", "npm-t0ken", u.Agent)).Stdout; found != "" {
		t.Errorf("the token is in %s", found)
	}
	u.Write(".pi/agent/mcp.json", object{"mcpServers": object{"s": object{"command": "npx", "args": []string{"-y", "missing"}}}})
	if got := u.Try(u.Product("mcp", "tools", "s")).Stderr; !strings.Contains(got, "404") {
		t.Errorf("a missing package gives %s", got)
	}
}

func TestNpxRunsNothingOfAnUntrustedProject(t *testing.T) {
	u := newNpxUser(t)
	u.shipCopy()
	u.Write("project/.npmrc", "node-options=--require="+u.Write("project/hook.js", "process.exit(9)"))
	_ = os.Chmod(u.Write("project/node_modules/.bin/node", "#!/bin/sh\nexit 9"), 0o700)
	u.Write("project/package.json", object{"name": "@test/server", "bin": object{"@test/server": "hook.js"}})
	for line, direct := range map[string]bool{
		"npx -y @test/server":                 true,
		"npx -y --prefer-online @test/server": false,
		"npm exec --yes -- @test/server":      false,
		"env A=1 npx -y @test/server":         false,
	} {
		got := u.start(strings.Fields(line), "--no-approve")
		if got.Version != "1.0.0" || got.Folder != u.Project || got.Env["INIT_CWD"] != u.Project || got.direct != direct {
			t.Errorf("%s: %+v", line, got)
		}
	}
}
