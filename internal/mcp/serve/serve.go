// Package serve offers a gateway to any MCP client, as one MCP server.
//
// It lists the direct tools, ToolSearch and CallTool, and the servers' resources,
// templates and prompts. Whatever a client uses is a call of the gateway, and is
// authorized there. A refusal of a tool is a result that a model can read.
//
// It speaks the revisions that begin with initialize and also 2026-07-28, in which
// each request names its revision and says what its client can do.
package serve

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/version"
)

// linger lets a script write its calls, close our input, and read the answers.
const linger = 3 * time.Second

const statelessRevision = "2026-07-28"

// sessionRevisions are the revisions of MCP that begin with initialize, the latest first.
var sessionRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

func allRevisions() []string { return append([]string{statelessRevision}, sessionRevisions...) }

// metaPrefix starts the protocol's own keys in _meta.
const metaPrefix = "io.modelcontextprotocol/"

// MCP's own error codes.
const (
	codeResourceNotFound    = -32002 // before 2026-07-28
	codeUnsupportedRevision = -32022
)

const emptyResult = "{}"

// Options configures [Run].
type Options struct {
	// Caller says whose rules count.
	Caller policy.Caller
	// Tell shows text to the person, and not to the model.
	Tell func(text string)
}

// A session is the connection to the one client.
type session struct {
	gateway *gateway.Gateway
	options Options
	conn    *jsonrpc.Conn
	// life ends with the connection, and Run then waits for the background.
	life       context.Context
	background sync.WaitGroup
	// inputEnded ends the requests that would otherwise hold the exit up for all of linger.
	inputEnded chan struct{}

	// anonymous is the client as a caller that cannot be asked anything.
	anonymous gateway.Caller
	// initialized is the client as initialize described it, or nil.
	initialized atomic.Pointer[gateway.Caller]

	heardStateless atomic.Bool
	// reader has the results that this client was given.
	reader *result.Reader

	listing sync.Mutex
	given   map[string]uint32 // by kind of list, a checksum of what the client has

	mu            sync.Mutex
	listeners     map[*listener]bool   // the open subscriptions/listen requests
	instructed    map[string]bool      // the servers whose instructions the model has
	links         map[string]string    // by URI, the server whose result linked to it
	subscriptions map[string]func()    // by URI, what ends a resources/subscribe
	suspended     map[string]*exchange // by requestState
}

// Run serves the client at the other end of in and out, until in or ctx ends.
func Run(ctx context.Context, g *gateway.Gateway, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &session{
		gateway:       g,
		options:       options,
		life:          ctx,
		inputEnded:    make(chan struct{}),
		anonymous:     gateway.Caller{Caller: authz.Caller{Caller: options.Caller}},
		reader:        result.NewReader(false, nil),
		given:         map[string]uint32{},
		listeners:     map[*listener]bool{},
		instructed:    map[string]bool{},
		links:         map[string]string{},
		subscriptions: map[string]func(){},
		suspended:     map[string]*exchange{},
	}
	calls := map[string]jsonrpc.Handler{}
	for name, m := range map[string]method{
		"initialize":               s.initialize,
		"ping":                     func(context.Context, *request) (json.RawMessage, error) { return []byte(emptyResult), nil },
		"server/discover":          uncached(s.discover),
		"subscriptions/listen":     s.listen,
		"logging/setLevel":         s.setLogLevel,
		"completion/complete":      s.complete,
		"tools/list":               uncached(s.listTools),
		"tools/call":               s.mayAsk(s.callTool),
		"resources/list":           uncached(s.listResources),
		"resources/templates/list": uncached(s.listTemplates),
		"resources/read":           s.mayAsk(uncached(s.readResource)),
		"resources/subscribe":      s.subscribe,
		"resources/unsubscribe":    s.unsubscribe,
		"prompts/list":             uncached(s.listPrompts),
		"prompts/get":              s.mayAsk(s.getPrompt),
	} {
		calls[name] = s.handler(m)
	}
	input := watchedReader{in, sync.OnceFunc(func() { close(s.inputEnded) })}
	s.conn = jsonrpc.New(input, out, jsonrpc.Options{Calls: calls, Linger: linger})
	s.background.Go(s.followChanges)
	g.Start()
	err := s.conn.Run(ctx)
	cancel()
	for _, stop := range s.subscriptions { // No handler is running any more.
		stop()
	}
	s.background.Wait()
	return err
}

// A watchedReader reports the end of its input.
type watchedReader struct {
	io.Reader
	ended func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil {
		w.ended()
	}
	return n, err
}

// request is a request from the client, in any revision of MCP.
type request struct {
	*jsonrpc.Request
	// params and meta take the last of two equal keys, as JavaScript does.
	params, meta rawjson.Object
	stateless    bool
	caller       gateway.Caller
	// progress passes a server's progress on. It is nil if the client wants none.
	progress func(params json.RawMessage)
}

func (r *request) text(key string) string { return gjson.Parse(r.params.Get(key)).Str }

type method func(context.Context, *request) (json.RawMessage, error)

func (s *session) handler(m method) jsonrpc.Handler {
	return func(ctx context.Context, raw *jsonrpc.Request) (json.RawMessage, error) {
		r := &request{Request: raw, params: rawjson.ParseObject(rawjson.String(raw.Params)), caller: s.anonymous}
		r.meta = rawjson.ParseObject(r.params.Get("_meta"))
		r.progress = s.relayProgress(r.meta.Get("progressToken"))
		revision := gjson.Parse(r.meta.Get(metaPrefix + "protocolVersion")).Str
		if revision != "" && !slices.Contains(allRevisions(), revision) {
			data, _ := jsonrpc.Marshal(object{"supported": allRevisions(), "requested": revision}) // Strings always encode.
			return nil, &jsonrpc.Error{Code: codeUnsupportedRevision, Message: "unsupported protocol version", Data: data}
		}
		r.stateless = revision == statelessRevision || raw.Method == "server/discover"
		if r.stateless {
			s.heardStateless.Store(true)
		} else if caller := s.initialized.Load(); caller != nil {
			r.caller = *caller
		}
		result, err := m(ctx, r)
		if err != nil || !r.stateless {
			return result, err
		}
		members := rawjson.ParseObject(rawjson.String(result))
		if members.Get("resultType") == "" {
			members.Set("resultType", `"complete"`)
		}
		return members.Bytes(), nil
	}
}

// uncached tells a stateless client not to keep a method's result, since the rules may change at any time.
func uncached(m method) method {
	return func(ctx context.Context, r *request) (json.RawMessage, error) {
		result, err := m(ctx, r)
		if err != nil || !r.stateless {
			return result, err
		}
		members := rawjson.ParseObject(rawjson.String(result))
		members.Set("ttlMs", "0")
		members.Set("cacheScope", `"private"`)
		return members.Bytes(), nil
	}
}

// relayProgress passes a server's progress on under the client's own token.
func (s *session) relayProgress(token string) func(json.RawMessage) {
	if token == "" || token == "null" {
		return nil
	}
	return func(params json.RawMessage) {
		members := rawjson.ParseObject(rawjson.String(params))
		members.Set("progressToken", token)
		s.notify("notifications/progress", members)
	}
}

func (s *session) notify(method string, params rawjson.Object) {
	_ = s.conn.Notify(s.life, method, params.Bytes()) // It fails only if the client has gone.
}

type object = map[string]any

func (s *session) initialize(ctx context.Context, r *request) (json.RawMessage, error) {
	caller := s.anonymous
	if hasForms(r.params.Get("capabilities")) {
		elicit := func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			return s.conn.Call(ctx, methodElicit, params)
		}
		caller = askable(caller, r.params.Get("capabilities"), elicit, elicit)
	}
	s.initialized.Store(&caller)
	greeting := s.greeting(ctx, r)
	greeting["protocolVersion"] = sessionRevisions[max(0, slices.Index(sessionRevisions, r.text("protocolVersion")))]
	greeting["serverInfo"] = serverInfo()
	return jsonrpc.Marshal(greeting)
}

func (s *session) discover(ctx context.Context, r *request) (json.RawMessage, error) {
	greeting := s.greeting(ctx, r)
	greeting["supportedVersions"] = allRevisions()
	greeting["_meta"] = object{metaPrefix + "serverInfo": serverInfo()}
	return jsonrpc.Marshal(greeting)
}

func serverInfo() object { return object{"name": "extension-settings", "version": version.String()} }

func (s *session) greeting(ctx context.Context, r *request) object {
	capabilities := object{
		"tools":       object{"listChanged": true},
		"resources":   object{"listChanged": true, "subscribe": true},
		"prompts":     object{"listChanged": true},
		"completions": object{},
	}
	if !r.stateless {
		capabilities["logging"] = object{}
	}
	greeting := object{"capabilities": capabilities}
	s.gateway.AwaitDirect(ctx, r.caller, directWait)
	if text := s.instructions(r.caller); text != "" {
		greeting["instructions"] = text
	}
	return greeting
}

// briefInstructions is the length up to which the instructions of servers without
// direct tools are in the greeting, and so in each of the model's requests.
const briefInstructions = 1000

// instructions returns the servers' instructions for the greeting. A server without
// direct tools is included only if there is room, and its instructions are also sent
// with its first search result or call.
func (s *session) instructions(caller gateway.Caller) string {
	var texts []string
	tools := s.gateway.Tools(caller)
	included := map[string]bool{}
	room := briefInstructions
	for _, direct := range []bool{true, false} {
		for _, t := range tools {
			if t.Direct != direct || included[t.Server.Name] {
				continue
			}
			included[t.Server.Name] = true
			switch text := gateway.Instructions(t); {
			case text == "":
			case direct:
				s.isNew(t.Server.Name)
				texts = append(texts, text)
			case len(text) <= room:
				texts = append(texts, text)
				room -= len(text)
			}
		}
	}
	return strings.Join(texts, "\n\n")
}

// isNew reports true once for each server, when its instructions are about to be given.
func (s *session) isNew(server string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	had := s.instructed[server]
	s.instructed[server] = true
	return !had
}

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// setLogLevel passes the servers' log messages on from now, each under its server's name.
func (s *session) setLogLevel(_ context.Context, r *request) (json.RawMessage, error) {
	least := slices.Index(logLevels, r.text("level"))
	if least < 0 {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, `"level" must be one of %s`, strings.Join(logLevels, ", "))
	}
	s.gateway.FollowLogs(r.caller, logLevels[least], func(server string, params json.RawMessage) {
		message := rawjson.ParseObject(rawjson.String(params))
		if slices.Index(logLevels, gjson.Parse(message.Get("level")).Str) >= least {
			message.Set("logger", rawjson.Quote(strings.TrimSuffix(server+"/"+gjson.Parse(message.Get("logger")).Str, "/")))
			s.notify("notifications/message", message)
		}
	})
	return []byte(emptyResult), nil
}
