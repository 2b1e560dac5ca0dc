package serve

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A client speaks to a served gateway one line at a time.
type client struct {
	*testbed.Home
	t     *testing.T
	in    io.WriteCloser
	out   io.ReadCloser
	lines *bufio.Reader
	told  chan string
}

// start serves the fake server as "fake", with a warm cache and echo as its direct tool.
func start(t *testing.T, rules string, flags ...string) *client {
	t.Helper()
	t.Parallel()
	c := &client{Home: testbed.NewHome(t), t: t, told: make(chan string, 8)}
	command, args := mcptest.Command(append(flags, "-log", c.Path("log"))...)
	c.Write(".pi/agent/mcp.json", object{"mcpServers": object{"fake": object{"command": command, "args": args, "directTools": []string{"echo"}}}})
	c.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission":{"mcp":`+rules+`}}`)
	dirs := pi.Dirs{Agent: c.Agent, Project: c.Project}
	g := gateway.New(authz.New(workspace.In(dirs, pi.AsSaved), nil), gateway.Options{})
	c.check(g.List(t.Context(), gateway.Caller{}, "fake"))

	stdin, in, err := os.Pipe()
	c.check(err)
	out, stdout, err := os.Pipe()
	c.check(err)
	c.in, c.out, c.lines = in, out, bufio.NewReader(out)
	ended := make(chan error)
	go func() {
		ended <- Run(t.Context(), g, stdin, stdout, Options{Tell: func(text string) { c.told <- text }})
	}()
	t.Cleanup(func() {
		c.check(<-ended)
		c.check(g.Close())
		for _, file := range []io.Closer{stdin, in, out, stdout} {
			_ = file.Close()
		}
	})
	return c
}

func (c *client) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) send(members string) { fmt.Fprintln(c.in, `{"jsonrpc":"2.0",`+members+`}`) }

// expect reads the next message, which must have each of the parts.
func (c *client) expect(parts ...string) gjson.Result {
	c.t.Helper()
	line, err := c.lines.ReadString('\n')
	c.check(err)
	for _, part := range parts {
		if !strings.Contains(line, part) {
			c.t.Fatalf("no %s in %.2000s", part, line)
		}
	}
	return gjson.Parse(line)
}

func (c *client) call(name, arguments string) {
	c.send(`"id":"call","method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}`)
}

func (c *client) initialize(capabilities string) {
	c.send(`"id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":` + capabilities + `}`)
	c.expect(`"protocolVersion":"2025-06-18"`, `"listChanged":true`)
}

func (c *client) expectListed(want string) {
	c.t.Helper()
	c.send(`"id":1,"method":"tools/list"`)
	if got := c.expect().Get("result.tools.#.name").Raw; got != want {
		c.t.Errorf("listed %s, want %s", got, want)
	}
}

func (c *client) answer(question gjson.Result, result string) {
	c.send(`"id":` + question.Get("id").Raw + `,"result":` + result)
}

func TestASearchCarriesSchemasAndThenChangesTheList(t *testing.T) {
	c := start(t, `"allow"`)
	c.expectListed(`["fake__echo","ToolSearch","CallTool"]`)
	c.call("ToolSearch", `{"query":"select:fake__args"}`)
	c.expect(`\"name\":\"fake__args\"`, `\"inputSchema\":{`)
	c.expect("notifications/tools/list_changed")
	c.expectListed(`["fake__echo","fake__args","ToolSearch","CallTool"]`)
}

func TestBytesPassThrough(t *testing.T) {
	c := start(t, `"allow"`)
	const odd = `{"z":9007199254740993,"a":1.0,"content":[{"type":"text","text":"<\u00e9>","x-new":[ ]}],"_meta":{"k":1e2}}`
	c.call("fake__result", odd)
	c.expect(`"result":` + odd + `}`)
	c.call("CallTool", `{"name":"fake__result","arguments":`+odd+`}`)
	c.expect(`"result":` + odd + `}`)
	c.call("CallTool", `{"name":"fake:echo","arguments":"{\"text\":\"quoted\"}"}`)
	c.expect(`"text":"quoted"`)
}

func TestALongResultIsCut(t *testing.T) {
	c := start(t, `"allow"`)
	c.call("fake__big", `{"bytes":2000000}`)
	if reply := c.expect("results"); len(reply.Raw) > 54<<10 {
		t.Errorf("the client got %d bytes", len(reply.Raw))
	}
}

func TestRefusalsAreResultsAndHintsAreForThePerson(t *testing.T) {
	c := start(t, `{"*":"ask","fake:echo":"allow","fake:fail":"deny"}`)
	c.initialize(`{"elicitation":{"url":{}}}`)
	for _, params := range []string{
		`{"name":"fake__args"}`,
		`{"name":"CallTool","arguments":{"name":"fake__fail"}}`,
		`{"name":"fake__echo","name":"fake__fail"}`,
		`{"name":"CallTool","arguments":{"name":"fake__echo","n\u0061me":"fake__fail"}}`,
		`{"name":"CallTool","arguments":{"name":"CallTool","arguments":{"name":"fake__fail"}}}`,
		`{"name":"CallTool"}`,
		`{"name":"fake__echo","arguments":[1]}`,
		`{"name":"ToolSearch"}`,
		`{"name":"nothing"}`,
	} {
		c.send(`"id":1,"method":"tools/call","params":` + params)
		if reply := c.expect(`"isError":true`); strings.Contains(reply.Raw, "mcp allow") {
			t.Errorf("the model reads %s", reply.Raw)
		}
	}
	if hint := <-c.told; !strings.Contains(hint, "mcp allow fake:args") {
		t.Errorf("the person reads %q", hint)
	}
	if calls := mcptest.Events(c.Path("log"), "tools/call"); len(calls) > 0 {
		t.Errorf("the server got %q", calls)
	}
}

func TestPermissionIsAskedThroughElicitation(t *testing.T) {
	c := start(t, `"ask"`)
	c.initialize(`{"elicitation":{}}`)
	for _, turn := range [][2]string{
		{`{"action":"decline"}`, `"isError":true`},
		{`{"action":"cancel","content":{"choice":"once"}}`, `"isError":true`},
		{`{"action":"accept","content":{"choice":"no","reason":"use the other one"}}`, "use the other one"},
		{`{"action":"accept"}`, `"text":"hi"`},
		{`{"action":"accept","content":{"choice":"session"}}`, `"text":"hi"`},
	} {
		c.call("CallTool", `{"name":"fake__echo","arguments":{"text":"hi"}}`)
		c.answer(c.expect("elicitation/create", "echo", "hi"), turn[0])
		c.expect(turn[1])
	}
	c.call("fake__echo", `{"text":"unasked"}`)
	c.expect(`"text":"unasked"`)
}

func TestProgressQuestionsAndCancellationPassThrough(t *testing.T) {
	c := start(t, `"allow"`)
	c.initialize(`{"elicitation":{}}`)
	c.call("fake__ask", `{"message":"Sure?"}`)
	c.answer(c.expect("elicitation/create", "Sure?"), `{"action":"decline"}`)
	c.expect("decline")

	c.send(`"id":7,"method":"tools/call","params":{"name":"fake__sleep","arguments":{"ms":600000,"steps":6000},"_meta":{"progressToken":"mine"}}`)
	c.expect("notifications/progress", `"progressToken":"mine"`)
	c.send(`"method":"notifications/cancelled","params":{"requestId":7}`)
	testbed.Eventually(t, "the server hears of it", func() bool { return len(mcptest.Events(c.Path("log"), "cancelled")) > 0 })
}

func TestTheGoSDKCallsEveryOddTool(t *testing.T) {
	c := start(t, `"allow"`, "-odd", "-tools", "echo", "-resources", strings.Repeat("Name ", 40))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: c.out, Writer: c.in}, nil)
	c.check(err)
	defer session.Close()
	for _, query := range []string{"schema", "any ref", "select:a.b,a_b", "long", "name"} {
		_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "ToolSearch", Arguments: object{"query": query}})
		c.check(err)
	}
	listed, err := session.ListTools(t.Context(), nil)
	c.check(err)
	if len(listed.Tools) != 11 {
		t.Fatalf("%d tools are listed, want 11", len(listed.Tools))
	}
	for _, tool := range listed.Tools[:9] {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name, Arguments: object{"text": "x"}})
		if err != nil || result.IsError || len(tool.Name) > 64 || tool.InputSchema.(object)["type"] != "object" {
			t.Errorf("%+v gives %+v, %v", tool, result, err)
		}
	}
	if calls := strings.Join(mcptest.Events(c.Path("log"), "tools/call"), "\n"); !strings.Contains(calls, " a.b ") || !strings.Contains(calls, " a_b ") {
		t.Errorf("the server got %s", calls)
	}
}
