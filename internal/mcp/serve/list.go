package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// directWait is how long after the start a listing waits for direct tools
// that are not cached, for the sake of clients that never list again.
const directWait = 2 * time.Second

// pollInterval is how often mcp.json is looked at while the client is silent.
const pollInterval = time.Second

const callDescription = "Call a tool that ToolSearch has found, if it is not among your tools."

const callSchema = `{"type":"object","properties":{"name":{"type":"string","description":"The tool's name, from ToolSearch"},` +
	`"arguments":{"type":"object","description":"As the tool's inputSchema describes","additionalProperties":true}},"required":["name"]}`

// A definition is an entry of tools/list. It has no outputSchema, since clients
// reject a whole list for one that they cannot compile.
type definition struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations map[string]bool `json:"annotations,omitempty"`
}

func define(t *catalog.Tool) definition {
	return definition{t.Name, t.Title, t.Description, t.Input, t.Hints}
}

func (s *session) list(ctx context.Context, _ *jsonrpc.Request) (json.RawMessage, error) {
	s.gateway.AwaitDirect(ctx, s.caller(), directWait)
	s.mu.Lock()
	defer s.mu.Unlock()
	offered := s.offered()
	tools, err := jsonrpc.Marshal(offered)
	if err != nil {
		return nil, err
	}
	s.listed = tools
	own := []definition{
		{
			Name: names.SearchTool, Description: s.gateway.SearchDescription(s.caller()),
			InputSchema: []byte(gateway.SearchSchema), Annotations: map[string]bool{"readOnlyHint": true},
		},
		{Name: names.CallTool, Description: callDescription, InputSchema: []byte(callSchema)},
	}
	return jsonrpc.Marshal(object{"tools": append(offered, own...)})
}

// offered returns the servers' tools that are listed. Its caller holds the lock.
func (s *session) offered() []definition {
	var offered []definition
	for _, t := range s.gateway.Tools(s.caller()) {
		if t.Direct || s.found[gateway.TargetOf(t)] {
			offered = append(offered, define(t))
		}
	}
	return offered
}

// follow tells the client whenever the list that it was given goes out of date.
func (s *session) follow(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	changed := s.gateway.Changed()
	for {
		select {
		case <-poll.C:
			s.gateway.Config() // An edit of mcp.json then shows as a change.
		case <-changed:
			changed = s.gateway.Changed()
			if s.outdated() {
				s.announce(ctx)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) outdated() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed == nil {
		return false
	}
	if tools, _ := jsonrpc.Marshal(s.offered()); bytes.Equal(tools, s.listed) {
		return false
	}
	s.listed = nil
	return true
}

func (s *session) announce(ctx context.Context) {
	_ = s.conn.Notify(ctx, "notifications/tools/list_changed", nil) // It fails only if the client has gone.
}

// search answers ToolSearch with the tools' whole definitions, one a line, so
// that a client that never lists again can still use them through CallTool.
func (s *session) search(ctx context.Context, request *jsonrpc.Request, query string) json.RawMessage {
	if strings.TrimSpace(query) == "" {
		return result.Error(`ToolSearch needs a "query": keywords, or select:name1,name2`)
	}
	found := s.gateway.Search(ctx, s.caller(), query)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range found.Tools {
		s.found[gateway.TargetOf(t)] = true
	}
	if len(found.Tools) > 0 {
		request.Then(func() { s.announce(ctx) })
	}
	return result.FromText(found.Text(func(t *catalog.Tool) string {
		line, _ := jsonrpc.Marshal(define(t)) // The schema is valid JSON.
		return string(line)
	}))
}
