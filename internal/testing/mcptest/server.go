package mcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

type server struct {
	options
	mu      sync.Mutex
	listing []string // each tool as JSON
}

func newServer(flags []string) (*server, error) {
	o, err := parseFlags(flags)
	return &server{options: o, listing: o.toolListing()}, err
}

func (s *server) logf(format string, args ...any) {
	if s.log == "" {
		return
	}
	file, err := os.OpenFile(s.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return // the test is over, and its folder gone
	}
	defer file.Close()
	fmt.Fprintf(file, format+"\n", args...)
}

// A session is one client's connection to the server.
type session struct {
	*server
	conn            *jsonrpc.Conn
	started, broken atomic.Bool
}

type method func(ctx context.Context, params gjson.Result) (string, error)

func (s *server) connect(transport jsonrpc.Transport) *jsonrpc.Conn {
	session := &session{server: s}
	calls := map[string]jsonrpc.Handler{}
	for name, m := range map[string]method{
		"initialize":               session.initialize,
		"server/discover":          session.discover,
		"subscriptions/listen":     func(ctx context.Context, _ gjson.Result) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		"tools/list":               session.listTools,
		"tools/call":               session.callTool,
		"resources/list":           session.listResources,
		"resources/read":           readResource,
		"resources/templates/list": session.listTemplates,
		"prompts/list":             session.listPrompts,
		"prompts/get":              getPrompt,
	} {
		calls[name] = session.handler(m)
	}
	session.conn = jsonrpc.Over(inflating{transport}, jsonrpc.Options{Calls: calls})
	return session.conn
}

func (s *session) handler(m method) jsonrpc.Handler {
	return func(ctx context.Context, request *jsonrpc.Request) (json.RawMessage, error) {
		if request.Method != "tools/call" {
			s.logf("%s", request.Method)
		}
		if s.broken.Load() {
			sleep(ctx, time.Hour)
		} else if !s.started.Swap(true) {
			sleep(ctx, s.delay)
		}
		params := gjson.ParseBytes(request.Params)
		if s.stateless && !params.Get(`_meta.io\.modelcontextprotocol/protocolVersion`).Exists() {
			return nil, s.reject()
		}
		result, err := m(ctx, params)
		return []byte(result), err
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (s *session) reject() error {
	s.broken.Store(s.brittle)
	return jsonrpc.Errorf(-32022, "unsupported protocol version")
}

func (s *session) greeting() string {
	capabilities := `"tools":{"listChanged":true},"resources":{}`
	if len(s.prompts) > 0 {
		capabilities += `,"prompts":{}`
	}
	return `"capabilities":{` + capabilities + `},"instructions":` + quote(s.instructions)
}

func (s *session) initialize(_ context.Context, params gjson.Result) (string, error) {
	return `{"protocolVersion":` + params.Get("protocolVersion").Raw + `,"serverInfo":{"name":"fakemcp","version":"1"},` + s.greeting() + `}`, nil
}

func (s *session) discover(context.Context, gjson.Result) (string, error) {
	if !s.stateless {
		return "", s.reject()
	}
	return `{"supportedVersions":["2026-07-28"],` + s.greeting() + `}`, nil
}

func (s *session) listTools(_ context.Context, params gjson.Result) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pageOf("tools", s.listing, params), nil
}

func (s *session) listResources(_ context.Context, params gjson.Result) (string, error) {
	var items []string
	for _, name := range s.resources {
		items = append(items, `{"name":`+quote(name)+`,"uri":`+quote("fake:///"+name)+`}`)
	}
	return s.pageOf("resources", items, params), nil
}

func (s *session) listTemplates(_ context.Context, params gjson.Result) (string, error) {
	var items []string
	for _, template := range s.templates {
		items = append(items, `{"name":"template","uriTemplate":`+quote(template)+`}`)
	}
	return s.pageOf("resourceTemplates", items, params), nil
}

func (s *session) listPrompts(_ context.Context, params gjson.Result) (string, error) {
	var items []string
	for _, name := range s.prompts {
		items = append(items, `{"name":`+quote(name)+`,"arguments":[{"name":"topic","required":true}]}`)
	}
	return s.pageOf("prompts", items, params), nil
}

func getPrompt(_ context.Context, params gjson.Result) (string, error) {
	text := params.Get("name").Str + " " + params.Get("arguments").Raw
	return `{"messages":[{"role":"user","content":{"type":"text","text":` + quote(text) + `}}]}`, nil
}

func readResource(_ context.Context, params gjson.Result) (string, error) {
	uri := params.Get("uri").Str
	return `{"contents":[{"uri":` + quote(uri) + `,"mimeType":"text/plain","text":` + quote("content of "+uri) + `}]}`, nil
}

func (s *session) pageOf(kind string, items []string, params gjson.Result) string {
	start, more := int(params.Get("cursor").Int()), ""
	if items = items[start:]; s.page > 0 && len(items) > s.page {
		items, more = items[:s.page], fmt.Sprintf(`,"nextCursor":"%d"`, start+s.page)
	}
	return `{"` + kind + `":[` + strings.Join(items, ",") + `]` + more + `}`
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }
