package gateway

import (
	"context"
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// A conn is an open connection to a server, as [client.Client] is.
type conn interface {
	CallTool(ctx context.Context, name string, arguments json.RawMessage, caller client.Caller) (json.RawMessage, error)
	ReadResource(ctx context.Context, uri string, caller client.Caller) (json.RawMessage, error)
	ListTools(ctx context.Context) ([]json.RawMessage, error)
	ListResources(ctx context.Context) ([]json.RawMessage, error)
	Instructions() string
	Redact(text string) string
	Done() <-chan struct{}
	Err() error
	Close()
}

// A connector opens a client.
type connector func(ctx context.Context, definition *config.Server, onListChanged func()) (conn, error)

func (g *Gateway) connect(ctx context.Context, definition *config.Server, onListChanged func()) (conn, error) {
	target, err := definition.Resolve(ctx, client.RunShell)
	if err != nil {
		return nil, err
	}
	options := g.clientOptions()
	options.OnListChanged = onListChanged
	c, err := client.Connect(ctx, target, options)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (g *Gateway) clientOptions() client.Options {
	return client.Options{Dirs: g.options.Dirs}
}

// Login signs in to a server with OAuth. Its next use connects afresh.
func (g *Gateway) Login(ctx context.Context, name string, prompt client.Prompt) error {
	definition, err := g.Config().Server(name)
	if err != nil {
		return err
	}
	target, err := definition.Resolve(ctx, client.RunShell)
	if err == nil {
		err = client.Login(ctx, target, g.clientOptions(), prompt)
	}
	if err == nil {
		g.reset(name)
	}
	return err
}

// Logout forgets the sign-in to a server, and reports whether there was one.
func (g *Gateway) Logout(name string) (bool, error) {
	definition, err := g.Config().Server(name)
	if err != nil || definition.Transport == config.Stdio {
		return false, err
	}
	url, err := definition.URL()
	if err != nil {
		return false, err
	}
	defer g.reset(name)
	return client.Logout(config.Endpoint{Name: name, URL: url}, g.clientOptions())
}

func (g *Gateway) reset(name string) {
	if s := g.setup.Load().server(name); s != nil {
		s.reset()
	}
}
