//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const policyFile = ".pi/agent/extensions/pi-permission-system/config.json"

// A gatedHome has the gate alone installed, and records its dialogs.
type gatedHome struct {
	*testbed.Home
	t       *testing.T
	model   *testbed.Model
	dialogs []string
}

// newGatedHome takes mcp.json's servers, the permission object, and Pi's other packages.
func newGatedHome(t *testing.T, servers object, permission string, packages ...string) *gatedHome {
	h := &gatedHome{Home: testbed.NewHome(t), t: t}
	h.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
	h.Write(policyFile, `{"permission":`+permission+`}`)
	paths := []string{}
	for _, name := range packages {
		paths = append(paths, testbed.Module(t, name))
	}
	h.Write(".pi/agent/settings.json", object{"packages": paths})
	h.Run("install", "--only", "permissions")
	return h
}

// fake returns the entry of a server that logs its calls in the project.
func fake(fields object, flags ...string) object {
	fields["command"], fields["args"] = mcptest.Command(append(flags, "-log", "server.log")...)
	return fields
}

func (h *gatedHome) reached() string {
	return strings.Join(mcptest.Events(h.Path("project/server.log"), "tools/call"), "\n")
}

// converse has the model make the calls, and a person give the answers in
// turn. It returns what the model was told of each call.
func (h *gatedHome) converse(replies []testbed.Reply, answers ...string) []string {
	h.t.Helper()
	h.model = h.Model(testbed.Script(replies...))
	pi := h.StartRPC()
	pi.Answer = func(dialog gjson.Result) object {
		h.dialogs = append(h.dialogs, dialog.Get("title").Str)
		if len(h.dialogs) > len(answers) {
			return object{"cancelled": true}
		}
		return object{"value": answers[len(h.dialogs)-1]}
	}
	pi.Prompt("go")
	pi.Close()
	if len(h.dialogs) != len(answers) {
		h.t.Errorf("got %d dialogs, want %d: %q", len(h.dialogs), len(answers), h.dialogs)
	}
	return h.model.Last().Texts("tool")
}

func expectEach(t *testing.T, got []string, want ...string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i := range want {
		if !strings.Contains(got[i], want[i]) {
			t.Errorf("number %d is %q, want %q in it", i+1, got[i], want[i])
		}
	}
}

// A toolRoute makes the model call a tool of the server "my-files".
type toolRoute func(tool string, arguments object) testbed.Reply

func inScript(runner, call string) toolRoute {
	return func(tool string, arguments object) testbed.Reply {
		encoded, _ := json.Marshal(arguments)
		return testbed.Call(runner, object{"code": fmt.Sprintf(call, tool, encoded)})
	}
}

func named(prefix string) toolRoute {
	return func(tool string, arguments object) testbed.Reply { return testbed.Call(prefix+tool, arguments) }
}

func proxied(proxy, prefix string, input object) toolRoute {
	return func(tool string, arguments object) testbed.Reply {
		input := maps.Clone(input)
		input["tool"], input["args"] = prefix+tool, arguments
		return testbed.Call(proxy, input)
	}
}

func TestDeniedToolNeverReachesTheServer(t *testing.T) {
	adapter := []string{"pi-mcp-adapter"}
	for name, tt := range map[string]struct {
		packages []string
		entry    object
		routes   []toolRoute
	}{
		"Pi, direct":   {nil, object{"exposure": "direct"}, []toolRoute{named("mcp__my_files__")}},
		"Pi, codemode": {nil, object{}, []toolRoute{inScript("codemode", "return await tools.mcp__my_files__%s(%s)")}},
		"adapter, proxies": {adapter, object{}, []toolRoute{
			proxied("mcp", "my-files_", object{}),
			proxied("mcp", "", object{"server": "my-files"}),
			proxied("mcp__my_files", "", object{}),
			inScript("mcpScript", `emit(await tools.call("my-files_%s", %s))`),
		}},
		"adapter, no prefix": {adapter, object{"directTools": true, "toolPrefix": "none"}, []toolRoute{proxied("mcp", "", object{}), named("")}},
	} {
		t.Run(name, func(t *testing.T) {
			tt.entry["command"], tt.entry["args"] = "mcp-server-filesystem", []string{"."}
			h := newGatedHome(t, object{"my-files": tt.entry},
				`{"mcp":{"my-files:write_file":{"action":"deny","reason":"read only"},"*":"allow"}}`, tt.packages...)
			var replies []testbed.Reply
			var want []string
			for i, route := range tt.routes {
				replies = append(replies,
					route("create_directory", object{"path": fmt.Sprint("allowed", i)}),
					route("write_file", object{"path": "denied", "content": "x"}))
				want = append(want, "Successfully created", `the rule "my-files:write_file" denies it (read only)`)
			}
			expectEach(t, h.converse(replies), want...)
			entries, _ := os.ReadDir(h.Project)
			if len(entries) != len(tt.routes) || h.Read("project/denied") != "" {
				t.Errorf("the server left %v", entries)
			}
		})
	}
}

func TestGateSeesThroughPiNames(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{}, "-tools", "a.b,a_b", "-resources", "secret")},
		`{"*":"allow","mcp":{"db:a.b":"deny","db:read_mcp_resource":"deny","mcp_server_db":"deny"}}`)
	const script = `for (const name of ["%s", "%s"]) await tools[name]({}).catch((error) => text(error.message));`
	inPi := func(tool string) string {
		return fmt.Sprintf("mcp__db__a_b_%.4x", sha256.Sum256([]byte("db\x00"+tool)))
	}
	results := h.converse([]testbed.Reply{
		testbed.Call("codemode", object{"code": fmt.Sprintf(script, inPi("a.b"), inPi("a_b"))}),
		testbed.Call("codemode", object{"code": `await tools.read_mcp_resource({server: " db", uri: "x"})`}),
		testbed.Call("codemode", object{"code": `await tools.list_mcp_resources({})`}),
	})
	expectEach(t, results, "the call to db:a.b was refused", "db:read_mcp_resource was refused", "listing db was refused")
	if got := h.reached(); got != "tools/call a_b {}" {
		t.Errorf("the server got %q", got)
	}
}

func TestGateCoversTheAdaptersOtherModes(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{})}, `{"*":"allow","mcp":{"db":"deny"}}`, "pi-mcp-adapter")
	expectEach(t, h.converse([]testbed.Reply{
		testbed.Call("mcp", object{"connect": "db"}),
		testbed.Call("mcp", object{"server": "db"}),
		testbed.Call("mcp", object{"instructions": "db"}),
		testbed.Call("mcp", object{"describe": "db_echo"}),
		testbed.Call("mcp", object{"action": "auth-start", "server": "db", "tool": "x"}),
		testbed.Call("mcp", object{}),
	}), "connecting to db was refused", "listing db was", "listing db was", "describing db:echo was", "connecting to db was", "MCP: ")
}

func TestGateRefusesWithNobodyToAsk(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	model := h.Model(testbed.Script(testbed.Call("mcp__db__echo", object{"text": "x"})))
	result := h.Try(h.Pi("--print", "go"))
	expectEach(t, model.Last().Texts("tool"), "nobody is there to ask")
	if !strings.Contains(result.Stderr, "extension-settings mcp allow db:echo") || strings.Contains(model.Last().Body.Raw, "mcp allow") || h.reached() != "" {
		t.Errorf("the person was told %q, and the server got %q", result.Stderr, h.reached())
	}
}

func TestGateRefusesWithoutItsBinary(t *testing.T) {
	for call, packages := range map[*testbed.Reply][]string{
		new(testbed.Call("mcp__db__echo", object{"text": "x"})): nil,
		new(testbed.Call("mcp", object{"tool": "db_args"})):     {"pi-mcp-adapter"},
	} {
		h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{"*":"allow"}`, packages...)
		const list = ".pi/agent/extension-settings/binaries.json"
		h.Write(list, strings.ReplaceAll(h.Read(list), testbed.Binary(t), h.Write("not-a-program", "")))
		expectEach(t, h.converse([]testbed.Reply{*call}), "its permission cannot be checked")
		if got := h.reached(); got != "" {
			t.Errorf("the server got %q", got)
		}
	}
}

func TestAnotherExtensionsAgentKeepsItsDeny(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{"*":"allow"}`)
	h.Write(".pi/agent/agents/Scout.md", "---\npermission:\n  mcp: deny\n---\n")
	h.Write(".pi/agent/APPEND_SYSTEM.md", `<active_agent name="Scout"/>`)
	expectEach(t, h.converse([]testbed.Reply{testbed.Call("mcp__db__args", nil)}), "denies it")
}

func TestConditionsHoldOnOtherExtensionsRoutes(t *testing.T) {
	const permission = `{"mcp":{"*":"allow","my-files:create_directory(path=*secret*)":"deny","my-files(destructive)":"deny"}}`
	for name, tt := range map[string]struct {
		packages []string
		route    toolRoute
		answers  []string
		write    string
	}{
		"Pi": {nil, named("mcp__my_files__"), nil, `"my-files(destructive)" denies it`},
		// The adapter reports no hints, so a rule on them asks about each call that nothing else denies.
		"adapter": {[]string{"pi-mcp-adapter"}, proxied("mcp", "my-files_", object{}), []string{"Allow once", "No"}, "said no"},
	} {
		t.Run(name, func(t *testing.T) {
			server := object{"command": "mcp-server-filesystem", "args": []string{"."}, "exposure": "direct"}
			h := newGatedHome(t, object{"my-files": server}, permission, tt.packages...)
			results := h.converse([]testbed.Reply{
				tt.route("create_directory", object{"path": "open"}),
				tt.route("create_directory", object{"path": "top-SECRET"}),
				tt.route("write_file", object{"path": "written", "content": "x"}),
			}, tt.answers...)
			expectEach(t, results, "Successfully created", `(path=*secret*)" denies it`, tt.write)
			if entries, _ := os.ReadDir(h.Project); len(entries) != 1 {
				t.Errorf("the server left %v", entries)
			}
		})
	}
}
