package gateway

import (
	"context"
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/mcpclient"
	"github.com/extensionsettings/extension-settings/internal/mcpconfig"
)

// A client is an open connection to a server, as [mcpclient.Client] is.
type client interface {
	CallTool(ctx context.Context, name string, arguments json.RawMessage, caller mcpclient.Caller) (json.RawMessage, error)
	ReadResource(ctx context.Context, uri string, caller mcpclient.Caller) (json.RawMessage, error)
	ListTools(ctx context.Context) ([]json.RawMessage, error)
	ListResources(ctx context.Context) ([]json.RawMessage, error)
	Instructions() string
	Redact(text string) string
	Done() <-chan struct{}
	Err() error
	Close()
}

// A connector opens a client.
type connector func(ctx context.Context, definition *mcpconfig.Server, onListChanged func()) (client, error)

func (g *Gateway) connect(ctx context.Context, definition *mcpconfig.Server, onListChanged func()) (client, error) {
	target, err := resolve(ctx, definition)
	if err != nil {
		return nil, err
	}
	options := g.clientOptions()
	options.OnListChanged = onListChanged
	c, err := mcpclient.Connect(ctx, target, options)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (g *Gateway) clientOptions() mcpclient.Options {
	return mcpclient.Options{Dirs: g.options.Dirs}
}

func resolve(ctx context.Context, definition *mcpconfig.Server) (mcpclient.Server, error) {
	endpoint, err := definition.Resolve(ctx)
	return mcpclient.Server{
		Name:           definition.Name,
		Command:        endpoint.Command,
		Args:           endpoint.Args,
		Env:            endpoint.Env,
		Dir:            endpoint.Dir,
		URL:            endpoint.URL,
		Header:         endpoint.Header,
		SSE:            definition.Transport == mcpconfig.SSE,
		OAuth:          (*mcpclient.OAuth)(endpoint.OAuth),
		Stateless:      definition.Stateless,
		RequestTimeout: definition.RequestTimeout,
		Redact:         endpoint.Redact,
	}, err
}

// Login signs in to a server with OAuth. Its next use connects afresh.
func (g *Gateway) Login(ctx context.Context, name string, prompt mcpclient.Prompt) error {
	definition, err := g.Config().Server(name)
	if err != nil {
		return err
	}
	target, err := resolve(ctx, definition)
	if err == nil {
		err = mcpclient.Login(ctx, target, g.clientOptions(), prompt)
	}
	if err == nil {
		g.reset(name)
	}
	return err
}

// Logout forgets the sign-in to a server, and reports whether there was one.
func (g *Gateway) Logout(name string) (bool, error) {
	definition, err := g.Config().Server(name)
	if err != nil || definition.Transport == mcpconfig.Stdio {
		return false, err
	}
	url, err := definition.URL()
	if err != nil {
		return false, err
	}
	defer g.reset(name)
	return mcpclient.Logout(mcpclient.Server{Name: name, URL: url}, g.clientOptions())
}

func (g *Gateway) reset(name string) {
	if s := g.setup.Load().server(name); s != nil {
		s.reset()
	}
}
