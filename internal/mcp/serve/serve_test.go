package serve

import (
	"bufio"
	"context"
	"encoding/json"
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
	c.configure([]string{"echo"}, flags)
	c.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission":{"mcp":`+rules+`}}`)
	dirs := pi.Dirs{Agent: c.Agent, Project: c.Project}
	authorizer := authz.New(workspace.In(dirs, pi.AsSaved), nil)
	t.Cleanup(authorizer.Close)
	g := gateway.New(authorizer, gateway.Options{})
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
		// The writing ends go first: on Windows, closing a pipe can wait for ever on a read that has just begun.
		for _, file := range []io.Closer{in, stdout, stdin, out} {
			_ = file.Close()
		}
	})
	return c
}

func (c *client) configure(directTools any, flags []string) {
	command, args := mcptest.Command(append(flags, "-log", c.Path("log"))...)
	c.Write(".pi/agent/mcp.json", object{"mcpServers": object{"fake": object{"command": command, "args": args, "directTools": directTools}}})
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

func TestASearchLeavesTheListAlone(t *testing.T) {
	c := start(t, `"allow"`)
	c.expectListed(`["fake__echo","ToolSearch","CallTool"]`)
	c.call("ToolSearch", `{"query":"select:fake__args"}`)
	c.expect("fake__args")
	c.expectListed(`["fake__echo","ToolSearch","CallTool"]`)
}

func TestInstructionsAreGivenOnce(t *testing.T) {
	c := start(t, `"allow"`, "-instructions", "Be kind.")
	c.call("fake__echo", `{"text":"first"}`)
	c.expect("first", "Be kind.")
	c.call("ToolSearch", `{"query":"echo"}`)
	if again := c.expect("fake__echo"); strings.Contains(again.Raw, "Be kind.") {
		t.Errorf("the search says %s", again.Raw)
	}
	c.send(`"id":0,"method":"initialize","params":{}`)
	c.expect(`"instructions":`, "Be kind.")
}

func TestStructuredContent(t *testing.T) {
	c := start(t, `"allow"`)
	const summary = `"content":[{"type":"text","text":"Two rows"}]`
	c.call("fake__result", `{`+summary+`,"structuredContent":[1,2]}`)
	c.expect(`"text":"[1,2]"`, `"structuredContent":{"result":[1,2]}`)
	c.send(`"id":1,"method":"tools/call","params":{"name":"fake__result","arguments":{"structuredContent":[1,2]},` + stateless + `}`)
	c.expect(`"structuredContent":[1,2]`, `"resultType":"complete"`)
	c.call("fake__result", `{`+summary+`,"structuredContent":{"rows":"`+strings.Repeat("x", 5<<20)+`"}}`)
	if reply := c.expect("Two rows", "The structured content is in"); len(reply.Raw) > 54<<10 {
		t.Errorf("the client got %d bytes", len(reply.Raw))
	}
}

const stateless = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`

func TestAStatelessClientIsAskedInResultsAndNoCallIsRepeated(t *testing.T) {
	c := start(t, `"ask"`)
	round := func(more string, parts ...string) string {
		t.Helper()
		c.send(`"id":1,"method":"tools/call","params":{"name":"fake__ask","arguments":{"message":"Sure?"},` + more + stateless + `}`)
		return `"requestState":` + c.expect(parts...).Get("result.requestState").Raw + `,`
	}
	const accept = `"inputResponses":{"input":{"action":"accept"}},`
	round(accept, "input_required") // An answer to no question allows nothing, and this one is abandoned.
	round(accept+`"requestState":"made up",`, `"code":-32602`)
	round(round("", "input_required"), `"isError":true`)

	permission := round("", "input_required", "fake:ask")
	question := round(permission+accept, "input_required", `"message":"Sure?"`)
	round(question+`"inputResponses":{"input":{"action":"decline"}},`, `"resultType":"complete"`, "decline")
	round(permission+accept, `"code":-32602`)
	if calls := mcptest.Events(c.Path("log"), "tools/call"); len(calls) != 1 {
		t.Errorf("the server got %q", calls)
	}
	c.send(`"id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}}`)
	c.expect(`"code":-32022`, `"supported":["2026-07-28",`)
}

func TestTheGoSDKGetsEveryFeatureInEitherRevision(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			c := start(t, `{"*":"ask","fake:add":"allow","fake:get_secret":"deny","fake:prompt/hidden":"deny"}`,
				"-resources", "notes,secret", "-templates", "fake:///rows/{id}", "-prompts", "review,hidden")
			changed := make(chan bool, 8)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: object{"choice": "once"}}, nil
				},
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- true },
			}).Connect(t.Context(), &mcp.IOTransport{Reader: io.NopCloser(c.out), Writer: c.in}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			c.check(err)
			defer session.Close()
			expect := func(value any, err error) func(path, want string) {
				return func(path, want string) {
					t.Helper()
					text, _ := json.Marshal(value)
					if got := gjson.GetBytes(text, path).String(); got != want || err != nil {
						t.Errorf("%s is %s, want %s: %v", path, got, want, err)
					}
				}
			}
			ctx := t.Context()
			expect(session.InitializeResult(), nil)("protocolVersion", revision)
			expect(session.ListTools(ctx, nil))("tools.#", "3")
			expect(session.ListResources(ctx, nil))("resources.#.uri", `["fake:///notes"]`)
			expect(session.ListResourceTemplates(ctx, nil))("resourceTemplates.#.uriTemplate", `["fake:///rows/{id}"]`)
			expect(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "fake:///rows/7"}))("contents.0.text", "content of fake:///rows/7")
			expect(session.ListPrompts(ctx, nil))("prompts.#.name", `["fake__review"]`)
			expect(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "fake__review", Arguments: map[string]string{"topic": "Go"}}))(
				"messages.0.content.text", `review {"topic":"Go"}`)
			if _, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "fake:///secret"}); err == nil {
				t.Error("a denied resource was read")
			}
			if _, err := session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "fake__hidden"}); err == nil {
				t.Error("a denied prompt was given")
			}
			c.Write(".pi/agent/mcp.json", `{"mcpServers":{}}`)
			<-changed
			expect(session.ListTools(ctx, nil))("tools.#", "2")
		})
	}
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
	flags := []string{"-odd", "-tools", "echo", "-resources", strings.Repeat("Name ", 40)}
	c := start(t, `"allow"`, flags...)
	c.configure(true, flags)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: io.NopCloser(c.out), Writer: c.in}, nil)
	c.check(err)
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	c.check(err)
	if len(listed.Tools) != 12 {
		t.Fatalf("%d tools are listed, want 12", len(listed.Tools))
	}
	for _, tool := range listed.Tools[:10] {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name, Arguments: object{"text": "x"}})
		if err != nil || result.IsError || len(tool.Name) > 64 || tool.InputSchema.(object)["type"] != "object" {
			t.Errorf("%+v gives %+v, %v", tool, result, err)
		}
	}
	if calls := strings.Join(mcptest.Events(c.Path("log"), "tools/call"), "\n"); !strings.Contains(calls, " a.b ") || !strings.Contains(calls, " a_b ") {
		t.Errorf("the server got %s", calls)
	}
}
