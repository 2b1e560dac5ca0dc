package client

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// TestAgainstTheSDKsServer checks each HTTP transport against code that is not ours.
func TestAgainstTheSDKsServer(t *testing.T) {
	for _, way := range []string{"streamable", "sse", "stateless"} {
		t.Run(way, func(t *testing.T) {
			peer := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, nil)
			schema := json.RawMessage(`{"type":"object","properties":{"to":{"type":"object","properties":{
				"a.city":{"type":"string","x-mcp-header":"City"},"zip":{"type":"integer","x-mcp-header":"Zip"}}}}}`)
			peer.AddTool(&mcp.Tool{Name: "greet", InputSchema: schema}, greet)
			get := func(*http.Request) *mcp.Server { return peer }
			var handler http.Handler = mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: way == "stateless"})
			if way == "sse" {
				handler = mcp.NewSSEHandler(get, nil)
			}
			changed := make(chan bool, 1000)
			server := config.Endpoint{URL: serve(t, handler.ServeHTTP), Stateless: way == "stateless"}
			c := connect(t, server, Options{OnListChanged: func() { changed <- true }})

			person := Caller{Elicit: func(context.Context, json.RawMessage) (json.RawMessage, error) {
				return []byte(`{"action":"accept","content":{"name":"Ada"}}`), nil
			}}
			if got := text(t, c, "greet", `{"to":{"a.city":"Zürich","zip":8001}}`, person); got != "Hello, Ada" {
				t.Errorf("greet = %q", got)
			}
			for len(changed) == 0 { // the subscription may not be open yet
				peer.AddTool(&mcp.Tool{Name: "other", InputSchema: schema}, greet)
				time.Sleep(30 * time.Millisecond)
			}
		})
	}
}

func greet(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	answer, ok := request.Params.InputResponses["who"].(*mcp.ElicitResult)
	if !ok {
		schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"who": &mcp.ElicitParams{Message: "Who?", RequestedSchema: schema}}}, nil
	}
	name, _ := answer.Content["name"].(string)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Hello, " + name}}}, nil
}
