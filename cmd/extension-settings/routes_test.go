//go:build unix

package main

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// An rpcClient speaks lines of JSON-RPC to a running command.
type rpcClient struct {
	t      rapid.TB
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
	// notified has the methods of the notifications that have been read.
	notified []string
}

func startClient(t rapid.TB, cmd *exec.Cmd) *rpcClient {
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return &rpcClient{t: t, cmd: cmd, input: input, output: bufio.NewScanner(output)}
}

// startHost greets the host as the bridge of a Pi with these arguments would.
func startHost(t rapid.TB, home *testbed.Home, piArgs ...string) *rpcClient {
	c := startClient(t, home.Command(programName, "host"))
	c.send(object{"revision": bridge.Revision(), "parts": []string{"permissions", "gateway"}, "project": home.Project, "args": piArgs})
	return c
}

func (c *rpcClient) send(message object) {
	if err := json.NewEncoder(c.input).Encode(message); err != nil {
		c.t.Fatal(err)
	}
}

func (c *rpcClient) next() gjson.Result {
	if !c.output.Scan() {
		c.t.Fatalf("%s ended", c.cmd)
	}
	message := gjson.Parse(c.output.Text())
	c.notified = append(c.notified, message.Get("method").Str)
	return message
}

func (c *rpcClient) call(method string, params object) gjson.Result {
	c.send(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	for {
		if message := c.next(); !message.Get("method").Exists() {
			return message.Get("result")
		}
	}
}

func (c *rpcClient) close() {
	_ = c.input.Close()
	_ = c.cmd.Wait()
}

type object = map[string]any

const policyFile = ".pi/agent/extensions/pi-permission-system/config.json"

func tryCommand(home *testbed.Home, args ...string) testbed.Result {
	return home.Try(home.Command(programName, args...))
}

func drawServers(t *rapid.T) object {
	tools := []string{"wipe", "drop.table", "drop_table", "get-sum", "db_wipe", "b__c", "_wipe", "read", strings.Repeat("long.", 14)}
	servers := object{}
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"db", "db_x", "my-db", "my_db", "github-mcp", "plugin:db", "db__b", "1password"}), 1, 3, rapid.ID).Draw(t, "servers") {
		servers[name] = object{
			"command":    "fakemcp",
			"args":       []string{"-tools", strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(tools), 1, 4, rapid.ID).Draw(t, "tools"), ",")},
			"toolPrefix": rapid.SampledFrom([]string{"server", "short", "none", "mcp"}).Draw(t, "prefix"),
		}
	}
	return servers
}

// shownNames returns the names under which the product, Pi and Claude Code show a listed tool or its server.
func shownNames(tool gjson.Result) []string {
	server, name := tool.Get("server").Str, tool.Get("tool").Str
	inPi := names.Sanitize("mcp__" + server + "__" + name)
	if sum := sha256.Sum256([]byte(server + "\x00" + name)); len(inPi) > 64 {
		inPi = fmt.Sprintf("%.55s_%x", inPi, sum[:4])
	}
	return []string{tool.Get("name").Str, server + ":" + name, inPi, server, "mcp__" + server}
}

// ranOn calls a tool on every route, and returns whether each let it through.
func ranOn(t *rapid.T, home *testbed.Home, tool gjson.Result, cold bool) map[string]bool {
	alias, server, name := tool.Get("name").Str, tool.Get("server").Str, tool.Get("tool").Str
	reference := rapid.SampledFrom([]string{alias, server + ":" + name}).Draw(t, "reference")
	ran := map[string]bool{}
	for route, run := range map[string]func() bool{
		"check": func() bool {
			// A denied server is not listed, so with no cache a name without its prefix is no tool's.
			checked := tryCommand(home, "mcp", "check", reference)
			return checked.Status == statusDone && !strings.Contains(checked.Stderr, "there is no tool")
		},
		"call": func() bool { return tryCommand(home, "mcp", "call", reference).Status == statusDone },
		"serve": func() bool {
			c := startClient(t, home.Command(programName, "mcp", "serve"))
			defer c.close()
			return c.call("tools/call", object{"name": alias}).Get("content.0.text").Str == "{}"
		},
		"host": func() bool {
			c := startHost(t, home)
			defer c.close()
			return c.call("gateway/call", object{"server": server, "tool": name}).Get("content.0.text").Str == "{}"
		},
	} {
		if cold {
			_ = os.RemoveAll(home.Path(".pi/agent/extension-settings/mcp-cache"))
		}
		ran[route] = run()
	}
	return ran
}

func TestADenyOnAnyShownNameHoldsAndEveryRouteAgrees(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		home := homeWithServer(t, `{}`)
		home.Write(".pi/agent/mcp.json", object{"mcpServers": drawServers(rt)})
		tools := gjson.Parse(tryCommand(home, "mcp", "tools", "--refresh", "--json").Stdout).Array()
		someName := func(tool gjson.Result) string { return rapid.SampledFrom(shownNames(tool)).Draw(rt, "name") }
		tool, denied := rapid.SampledFrom(tools).Draw(rt, "tool"), rapid.Bool().Draw(rt, "denied")

		rules := rawjson.Object{}.With("*", rapid.SampledFrom([]string{`"allow"`, `"ask"`}).Draw(rt, "first"))
		for range rapid.IntRange(0, 3).Draw(rt, "rules") {
			action := rapid.SampledFrom([]string{`"allow"`, `"ask"`, `"deny"`}).Draw(rt, "action")
			rules = rules.With(someName(rapid.SampledFrom(tools).Draw(rt, "other")), action)
		}
		if denied {
			rules = rules.With(someName(tool), `"deny"`)
		}
		home.Write(policyFile, `{"permission":{"mcp":`+rules.String()+`}}`)

		ran := ranOn(rt, home, tool, rapid.Bool().Draw(rt, "cold"))
		for _, went := range ran {
			if went != ran["check"] || went && denied {
				rt.Fatalf("%s under %s went through: %v", tool.Get("name"), rules, ran)
			}
		}
	})
}

func TestKnownConditionsAndLimitsThroughCheckAndCall(t *testing.T) {
	t.Parallel()
	cases, err := os.ReadFile("../../mcpperm/testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range append(gjson.GetBytes(cases, "conditions").Array(), gjson.GetBytes(cases, "limits").Array()...) {
		declared := cmp.Or(strings.NewReplacer(`"`, "", "[", "", "]", "", " ", "").Replace(c.Get("declares").Raw), "sql,steps,owner,repo,path,paths")
		tool := "run"
		if c.Get("annotations.readOnlyHint").Bool() {
			tool += "=read-only"
		} else if c.Get("annotations").Exists() {
			tool += "=harmless"
		}
		for _, command := range []string{"check", "call"} {
			home := homeWithServer(t, `{}`)
			home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": object{"command": "fakemcp", "args": []string{"-tools", tool, "-declare", declared}}}})
			home.Write(policyFile, `{"permission":{"mcp":`+c.Get("rules").Raw+`}}`)
			got, want := tryCommand(home, "mcp", command, "db:run", c.Get("arguments").Raw), c.Get("decision").Str
			if (got.Status == statusDone) != (want == "allow") || command == "check" && !strings.HasPrefix(got.Stdout, want) {
				t.Errorf("%s: %s gives %+v, want %s", c.Get("name"), command, got, want)
			}
		}
	}
}

func TestServeFollowsAnEditOfMCPJSON(t *testing.T) {
	t.Parallel()
	for _, edit := range []string{`"enabled":false`, `"excludeTools":["s:echo"]`} {
		const server = `{"command":"fakemcp","directTools":true`
		home := homeWithServer(t, server+"}")
		home.Write(policyFile, `{"permission":{"mcp":"allow"}}`)
		c := startClient(t, home.Command(programName, "mcp", "serve"))
		defer c.close()
		echo := object{"name": "s__echo"}
		if got := c.call("tools/call", echo); got.Get("isError").Bool() {
			t.Fatalf("before the edit: %s", got)
		}
		c.call("tools/list", nil)
		home.Write(".pi/agent/mcp.json", `{"mcpServers":{"s":`+server+","+edit+"}}}")
		if got := c.call("tools/call", echo); !got.Get("isError").Bool() {
			t.Errorf("after %s: %s", edit, got)
		}
		for !slices.Contains(c.notified, "notifications/tools/list_changed") {
			c.next()
		}
	}
}

func TestHostRoutesTheCallsOfOtherExtensions(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"fakemcp","excludeTools":["s:get-key"],"approveTools":["s:push"]}`)
	home.Write(policyFile, `{"permission":{"mcp":{"*":"allow","s:drop.table":"deny","s(sql=*drop*)":"deny","s:write(destructive)":"deny"}}}`)
	c := startHost(t, home, "--no-session", "--exclude-tools", "read,mcp__s__old_*")
	defer c.close()
	home.Write(".pi/agent/mcp-cache.json", `{"servers":{"s":{"tools":[{"name":"run","inputSchema":{"properties":{"sql":{}}}},{"name":"count"}]}}}`)
	none := object{}
	drop := object{"sql": "DROP t"}
	siblings := object{"mcp__s__run": []string{"sql"}}
	for _, tt := range []struct {
		call    object
		refusal string
	}{
		{object{"route": "piTool", "server": "s", "tool": "mcp__s__read", "arguments": none, "schema": none, "siblings": siblings}, ""},
		{object{"route": "piTool", "server": "s", "tool": "mcp__s__read", "arguments": none, "schema": none}, "approval"},
		{object{"route": "adapter", "server": "s", "tool": "count", "arguments": none}, ""},
		{object{"route": "adapter", "server": "s", "tool": "uncached", "arguments": none}, "approval"},
		{object{"route": "piTool", "server": "s", "tool": "mcp__s__drop_table", "arguments": none}, "denies"},
		{object{"route": "piTool", "server": "s", "tool": "mcp__s__get_key", "arguments": none}, "hides"},
		{object{"route": "piTool", "server": "s", "tool": "mcp__s__run", "arguments": drop}, "denies"},
		{object{"route": "piTool", "server": "s", "tool": "mcp__s__write", "arguments": none, "hints": none}, "denies"},
		{object{"route": "adapter", "server": "s", "tool": "write", "arguments": none}, "approval"},
		{object{"route": "adapter", "server": "s", "tool": "push", "arguments": none}, "approval"},
		{object{"route": "adapter", "server": "s", "tool": "old-rows", "arguments": none}, "hides"},
		{object{"route": "proxy", "tool": "mcp", "arguments": object{"tool": "s_run", "args": `{"sql":"drop t"}`}}, "denies"},
		{object{"route": "name", "tool": "s__drop_table", "arguments": none}, "denies"},
	} {
		if got := c.call("permissions/authorize", tt.call); !got.Exists() || !strings.Contains(got.Get("refusal").Str, tt.refusal) || tt.refusal == "" && got.Raw != "{}" {
			t.Errorf("%v: got %s, want %q", tt.call, got, tt.refusal)
		}
	}
	logged := gjson.Parse(tryCommand(home, "mcp", "log", "--json").Stdout)
	if logged.Get("#").Int() != 13 || logged.Get("0.outcome").Str != "forwarded" || strings.Contains(logged.Raw, "DROP") {
		t.Errorf("the log has %s", logged)
	}
}
