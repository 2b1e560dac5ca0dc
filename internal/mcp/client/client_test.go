package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func local(_ *testing.T, flags ...string) config.Endpoint {
	command, args := mcptest.Command(flags...)
	return config.Endpoint{Name: "fake", Command: command, Args: args}
}

func listening(t *testing.T, flags ...string) config.Endpoint {
	remote := mcptest.Listen(flags...)
	t.Cleanup(remote.Close)
	return config.Endpoint{Name: "fake", URL: remote.URL}
}

// everyWay runs a test over each transport and revision.
func everyWay(t *testing.T, flags []string, test func(t *testing.T, server config.Endpoint, log string)) {
	for name, way := range map[string]struct {
		server func(*testing.T, ...string) config.Endpoint
		flag   string
	}{
		"stdio":           {local, "-noise"},
		"stateless stdio": {local, "-stateless"},
		"events":          {listening, "-json=false"},
		"json":            {listening, "-json"},
		"sse":             {listening, "-sse"},
		"stateless http":  {listening, "-stateless"},
	} {
		t.Run(name, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "log")
			test(t, way.server(t, append([]string{way.flag, "-log", log}, flags...)...), log)
		})
	}
}

func is(t *testing.T, way string) bool { return strings.HasSuffix(t.Name(), "/"+way) }

func connect(t *testing.T, server config.Endpoint, options Options) *Client {
	t.Helper()
	c, err := Connect(t.Context(), server, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// text returns the text of a tool's result.
func text(t *testing.T, c *Client, tool, arguments string, caller Caller) string {
	t.Helper()
	result, err := c.CallTool(t.Context(), tool, []byte(arguments), caller)
	if err != nil {
		t.Errorf("%s: %v", tool, err)
	}
	return gjson.GetBytes(result, "content.0.text").Str
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %q, want %q in it", fmt.Sprint(err), part)
		}
	}
}

func awaitEvent(t *testing.T, log, prefix string) {
	t.Helper()
	testbed.Eventually(t, "the server logs "+prefix, func() bool { return mcptest.Events(log, prefix) != nil })
}

func TestResultsAndArgumentsPassByteForByte(t *testing.T) {
	raw := `{"z":9007199254740993, "a":1.0,"a":"<\u00e9>","content":[],"big":"` + strings.Repeat("é", 100<<10) + `"}`
	everyWay(t, nil, func(t *testing.T, server config.Endpoint, _ string) {
		got, err := connect(t, server, Options{}).CallTool(t.Context(), "result", []byte(raw), Caller{})
		if err != nil || string(got) != raw {
			t.Errorf("got %.100s, %v", got, err)
		}
	})
}

func TestListsAreReadWhole(t *testing.T) {
	flags := []string{"-tools", "echo", "-many", "20", "-odd", "-resources", "a,b,c,d", "-page", "3", "-instructions", "Be kind."}
	everyWay(t, flags, func(t *testing.T, server config.Endpoint, _ string) {
		c := connect(t, server, Options{})
		if tools, err := c.ListTools(t.Context()); len(tools) != 28 || string(tools[21]) != `{"name":"empty_schema","inputSchema":{}}` {
			t.Errorf("tools = %s, %v", tools, err)
		}
		if resources, err := c.List(t.Context(), Resources); len(resources.Items) != 4 {
			t.Errorf("resources = %s, %v", resources.Items, err)
		}
		if got, err := c.ReadResource(t.Context(), "fake:///é", Caller{}); !strings.Contains(string(got), "content of fake:///é") {
			t.Errorf("read %s, %v", got, err)
		}
		if got := c.Instructions(); got != "Be kind." {
			t.Errorf("instructions = %q", got)
		}
	})
}

func TestAHungCallHoldsUpNoOtherAndCanBeCancelled(t *testing.T) {
	everyWay(t, nil, func(t *testing.T, server config.Endpoint, log string) {
		c := connect(t, server, Options{})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			awaitEvent(t, log, "tools/call hang")
			var calls sync.WaitGroup
			for n := range 16 {
				calls.Go(func() {
					if got := text(t, c, "echo", fmt.Sprintf(`{"text":"%d"}`, n), Caller{}); got != fmt.Sprint(n) {
						t.Errorf("echo %d = %s", n, got)
					}
				})
			}
			calls.Wait()
		}()
		if _, err := c.CallTool(ctx, "hang", nil, Caller{}); !errors.Is(err, context.Canceled) {
			t.Errorf("the call ended with %v", err)
		}
		if !is(t, "stateless_http") {
			awaitEvent(t, log, "cancelled hang")
		}
	})
}

func TestProgressComesInOrderBeforeTheResult(t *testing.T) {
	everyWay(t, nil, func(t *testing.T, server config.Endpoint, _ string) {
		if is(t, "json") {
			t.Skip("progress travels apart from a JSON answer")
		}
		var steps []int64
		text(t, connect(t, server, Options{}), "sleep", `{"steps":3}`, Caller{Progress: func(params json.RawMessage) {
			steps = append(steps, gjson.GetBytes(params, "progress").Int())
		}})
		if !slices.Equal(steps, []int64{1, 2, 3}) {
			t.Errorf("steps = %v", steps)
		}
	})
}

func TestTheServersQuestionsAreAnswered(t *testing.T) {
	const question = `{"message":"Who?","requestedSchema":{"properties":{"name":{"default":"x"},"age":{"default":30},"pet":{}}}}`
	person := Caller{Elicit: func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
		return fmt.Appendf(nil, `{"action":"accept","content":{"name":%s}}`, gjson.GetBytes(params, "message").Raw), nil
	}}
	everyWay(t, nil, func(t *testing.T, server config.Endpoint, _ string) {
		server.Roots = []string{"/my project"}
		c := connect(t, server, Options{})
		for got, want := range map[string]string{
			text(t, c, "ask", question, person):   `{"action":"accept","content":{"age":30,"name":"Who?"}}`,
			text(t, c, "ask", question, Caller{}): `{"action":"cancel"}`,
			text(t, c, "roots", "", Caller{}):     `{"roots":[{"uri":"file:///my%20project","name":"my project"}]}`,
		} {
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func TestListChangesAreAnnounced(t *testing.T) {
	everyWay(t, []string{"-tools", "add"}, func(t *testing.T, server config.Endpoint, _ string) {
		if is(t, "stateless_http") {
			t.Skip("tested against the SDK's server")
		}
		changed := make(chan bool, 1)
		c := connect(t, server, Options{OnListChanged: func() { changed <- true }})
		text(t, c, "add", `{"name":"new"}`, Caller{})
		<-changed
		if tools, err := c.ListTools(t.Context()); len(tools) != 2 {
			t.Errorf("tools = %s, %v", tools, err)
		}
	})
}

func TestAFailureIsOfOneCallAlone(t *testing.T) {
	everyWay(t, nil, func(t *testing.T, server config.Endpoint, _ string) {
		server.Redact = strings.NewReplacer("hunter2", "***").Replace
		c := connect(t, server, Options{})
		_, err := c.CallTool(t.Context(), "reject", []byte(`{"text":"bad key hunter2"}`), Caller{})
		if answer, ok := errors.AsType[*jsonrpc.Error](err); !ok || answer.Message != "bad key ***" || err.Error() != answer.Message {
			t.Errorf("reject: %v", err)
		}
		if !strings.Contains(t.Name(), "stateless") && !testing.Short() {
			if _, err = c.CallTool(t.Context(), "big", []byte(`{"bytes":68000000}`), Caller{}); !errors.Is(err, jsonrpc.ErrTooLarge) {
				t.Errorf("big: %v", err)
			}
		}
		if got := text(t, c, "echo", `{"text":"still here"}`, Caller{}); got != "still here" {
			t.Errorf("echo = %q", got)
		}
	})
}

func TestCloseFailsCallsInFlight(t *testing.T) {
	everyWay(t, nil, func(t *testing.T, server config.Endpoint, log string) {
		c := connect(t, server, Options{})
		go func() { awaitEvent(t, log, "tools/call hang"); c.Close() }()
		for range 2 {
			if _, err := c.CallTool(t.Context(), "hang", nil, Caller{}); !errors.Is(err, ErrClosed) || !errors.Is(c.Err(), ErrClosed) {
				t.Errorf("the call ended with %v, the connection with %v", err, c.Err())
			}
		}
		if is(t, "events") {
			awaitEvent(t, log, "end of session")
		}
	})
}
