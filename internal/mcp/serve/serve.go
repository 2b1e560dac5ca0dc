// Package serve offers a gateway to any MCP client, as one MCP server.
//
// It lists the direct tools, those that a search has found, ToolSearch and
// CallTool. Any tool can be called by name without a search. Arguments and
// results pass through byte for byte, but for TOON and the output guard, and a
// refusal is a tool result that a model can read.
package serve

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/version"
)

// linger lets a script write its calls, close our input, and read the answers.
const linger = 3 * time.Second

// Options say whom a gateway is served to.
type Options struct {
	// Agent names the agent whose rules count too.
	Agent string
	// Tell shows text to the person, and not to the model.
	Tell func(text string)
}

// A session is the connection to the one client.
type session struct {
	gateway *gateway.Gateway
	options Options
	conn    *jsonrpc.Conn

	canElicit atomic.Bool
	prompts   *prompt.Queue

	mu     sync.Mutex
	found  map[gateway.Target]bool
	listed json.RawMessage // what the client was last given; nil if it knows of a change
}

// Run serves the client at the other end of in and out, until in or ctx ends.
func Run(ctx context.Context, g *gateway.Gateway, in io.Reader, out io.Writer, options Options) error {
	s := &session{gateway: g, options: options, found: map[gateway.Target]bool{}}
	s.prompts = prompt.NewQueue(prompt.Func(s.ask))
	s.conn = jsonrpc.New(in, out, jsonrpc.Options{
		Calls: map[string]jsonrpc.Handler{
			"initialize": s.initialize,
			"ping":       func(context.Context, *jsonrpc.Request) (json.RawMessage, error) { return []byte("{}"), nil },
			"tools/list": s.list,
			"tools/call": s.call,
		},
		Linger: linger,
	})
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	following.Go(func() { s.follow(ctx) })
	g.Start()
	return s.conn.Run(ctx)
}

func (s *session) initialize(_ context.Context, request *jsonrpc.Request) (json.RawMessage, error) {
	params := gjson.ParseBytes(request.Params)
	// A client that names no mode has forms; one may also have only URLs.
	elicitation := params.Get("capabilities.elicitation")
	s.canElicit.Store(elicitation.IsObject() && (elicitation.Get("form").Exists() || !elicitation.Get("url").Exists()))

	versions := []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
	return jsonrpc.Marshal(object{
		"protocolVersion": versions[max(0, slices.Index(versions, params.Get("protocolVersion").Str))],
		"capabilities":    object{"tools": object{"listChanged": true}},
		"serverInfo":      object{"name": "extension-settings", "version": version.String()},
	})
}

type object = map[string]any

func (s *session) caller() gateway.Caller {
	caller := gateway.Caller{Caller: authz.Caller{Agent: s.options.Agent}}
	if s.canElicit.Load() {
		caller.Prompter, caller.Elicit = s.prompts, s.elicit
	}
	return caller
}
