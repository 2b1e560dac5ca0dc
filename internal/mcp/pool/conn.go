package pool

import (
	"context"
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Conn is an open connection to a server, as [client.Client] is.
type Conn interface {
	CallTool(ctx context.Context, name string, arguments json.RawMessage, caller client.Caller) (json.RawMessage, error)
	ReadResource(ctx context.Context, uri string, caller client.Caller) (json.RawMessage, error)
	GetPrompt(ctx context.Context, name string, arguments json.RawMessage, caller client.Caller) (json.RawMessage, error)
	Request(ctx context.Context, method string, params rawjson.Object) (json.RawMessage, error)
	List(ctx context.Context, kind client.Kind) (client.List, error)
	Offers(capability string) bool
	Instructions() string
	Redact(text string) string
	Done() <-chan struct{}
	Err() error
	Close()
}

// A Connector opens a client.
type Connector func(ctx context.Context, definition *config.Server, onListChanged func()) (Conn, error)

func (p *Pool) connect(ctx context.Context, definition *config.Server, onListChanged func()) (Conn, error) {
	target, err := definition.Resolve(ctx, client.RunShell)
	if err != nil {
		return nil, err
	}
	c, err := client.Connect(ctx, target, client.Options{
		Dirs: p.options.Workspace.Dirs, OnListChanged: onListChanged,
		OnNotification: func(method string, params json.RawMessage) { p.notified(definition.Name, method, params) },
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Login signs in to a server with OAuth. Its next use connects afresh.
func (p *Pool) Login(ctx context.Context, definition *config.Server, prompt client.Prompt) error {
	endpoint, err := definition.Resolve(ctx, client.RunShell)
	if err == nil {
		err = client.Login(ctx, endpoint, client.Options{Dirs: p.options.Workspace.Dirs}, prompt)
	}
	if err == nil {
		p.reset(definition.Name)
	}
	return err
}

// Logout forgets the sign-in to a server, and reports whether there was one.
func (p *Pool) Logout(definition *config.Server) (bool, error) {
	if definition.Transport == config.Stdio {
		return false, nil
	}
	url, err := definition.URL()
	if err != nil {
		return false, err
	}
	defer p.reset(definition.Name)
	return client.Logout(config.Endpoint{Name: definition.Name, URL: url}, client.Options{Dirs: p.options.Workspace.Dirs})
}

func (p *Pool) reset(name string) {
	if s := p.Server(name); s != nil {
		s.reset()
	}
}
