package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func TestParseCall(t *testing.T) {
	for input, want := range map[string]string{
		`{"name":"a","arguments":{"n":12345678901234567890}}`:    `a {"n":12345678901234567890} <nil>`,
		`{"name":"a","arguments":"{\"n\":1}"}`:                   `a {"n":1} <nil>`,
		`{"name":"a","name":" b "}`:                              `b {} <nil>`,
		`{"name":"a","arguments":null}`:                          `a {} <nil>`,
		`{"name":"a","arguments":[]}`:                            `must be a JSON object`,
		`{"name":"a","arguments":"{"}`:                           `must be a JSON object`,
		`{"name":"a","args":{"where":"id = 1"}}`:                 `not "args"`,
		`{"name":"a","jq":"map("}`:                               `The tool was not called`,
		`{"name":"a","jq":["."]}`:                                `must be a string`,
		`{"name":"ReadResult","arguments":{"id":"r1"},"jq":"."}`: `ReadResult {"id":"r1","jq":"."} <nil>`,
		`{"name":5}`: `needs a "name"`,
		``:           `needs a "name"`,
	} {
		call, err := ParseCall(input)
		if got := fmt.Sprintf("%s %s %v", call.Name, call.Arguments, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", input, got, want)
		}
	}
}

func toolWithInstructions(server, instructions string) *catalog.Tool {
	return &catalog.Tool{
		Name: server + "__get",
		ToolDefinition: &pool.ToolDefinition{
			Description: "Gets. Twice.", Input: []byte(`{"properties":{"id":{"type":"string","description":"Which"}},"required":["id"]}`),
		},
		Source: &catalog.Source{Server: &config.Server{Name: server}, Listing: &pool.Listing{Instructions: instructions}},
	}
}

func TestAnswer(t *testing.T) {
	long := strings.Repeat("Mind the rules. ", 30)
	found := Found{Found: catalog.Found{Tools: []*catalog.Tool{
		toolWithInstructions("a", long), toolWithInstructions("b", "Be kind."), toolWithInstructions("c", long), toolWithInstructions("old", "Known."),
	}}}
	want := `a__get(
id: string // Which
)
Gets. Twice.

Also:
b__get(id: string) Gets
c__get(id: string) Gets
old__get(id: string) Gets

The MCP server "a" says this about its tools:
` + strings.TrimSpace(long) + `

The MCP server "b" says this about its tools:
Be kind.`
	if got := found.Answer(func(server string) bool { return server != "old" }); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWrongArgumentsGetTheSchema(t *testing.T) {
	tool := toolWithInstructions("a", "")
	now := snapshot{View: authz.New(workspace.In(pi.Dirs{Agent: t.TempDir(), Project: t.TempDir()}, pi.AsSaved), nil).View(authz.Caller{})}
	check := func(arguments string) error {
		return checkRequired(now, request{Call: policy.Call{Arguments: []byte(arguments)}, asked: Call{Proxy: true}, tool: tool})
	}
	if err := check(`{}`); err == nil || !strings.Contains(err.Error(), string(tool.Input)) {
		t.Errorf("with no id: %v", err)
	}
	if err := check(`{"id":5}`); err != nil {
		t.Errorf("the server was not left to judge a type: %v", err)
	}
	if got := ExplainFailure(tool, []byte(`{"id":5}`)); !strings.Contains(got, string(tool.Input)) {
		t.Errorf("with a number for id: %q", got)
	}
	if got := ExplainFailure(tool, []byte(`{"id":"5"}`)); got != "" {
		t.Errorf("with the right arguments: %q", got)
	}
}

func TestLookupFindsOnlyWhatTheCallerMaySee(t *testing.T) {
	scenario(t, `"excludeTools":["wait"]`, ``, func(r *fixture) {
		r.permit(`{"*":"allow","a:drop":"deny"}`)
		r.warmCache()
		for tool, want := range map[string]bool{"read": true, "drop": false, "wait": false, "nothing": false} {
			if got := r.Lookup(Caller{}, Target{"a", tool}) != nil; got != want {
				r.t.Errorf("%s is found: %v", tool, got)
			}
		}
		r.expect("idle 0, idle 0")
	})
}
