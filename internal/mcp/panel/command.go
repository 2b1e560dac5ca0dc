// Package panel is the /mcp command in Pi.
package panel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// A Command is /mcp in one Pi.
type Command struct {
	Gateway *gateway.Gateway
	// Prompter is nil if nobody can answer. Interactive says that Pi has a terminal.
	Prompter    prompt.Prompter
	Interactive bool
	// Tell shows text to the person.
	Tell func(text string)
}

// Run runs /mcp with the text that follows it. The answer is safe for a terminal.
func (c Command) Run(ctx context.Context, line string) (string, error) {
	text, err := c.run(ctx, strings.TrimSpace(line))
	if errors.Is(err, prompt.ErrDismissed) {
		return "", nil
	} else if err != nil {
		return "", errors.New(printable.Block(err.Error()))
	}
	return printable.Block(text), nil
}

// A serverAction is something that /mcp does to one server. It answers with text.
type serverAction struct {
	word, label string
	fits        func(pool.Status) bool // whether the menu offers it
	run         func(c Command, ctx context.Context, server *config.Server) (string, error)
}

func serverActions() []serverAction {
	reachable := func(s pool.Status) bool { return gateway.Reachable(s.State) }
	remote := func(s pool.Status) bool { return reachable(s) && s.Server.Transport != config.Stdio }
	off := func(s pool.Status) bool { return s.State == gateway.Off }
	on := func(s pool.Status) bool { return !off(s) }
	return []serverAction{
		{"login", "Sign in", func(s pool.Status) bool { return remote(s) && s.State != pool.Connected }, Command.login},
		{"tools", "Show its tools", reachable, Command.tools},
		{"reconnect", "Reconnect", reachable, Command.reconnect},
		{"logout", "Sign out", func(s pool.Status) bool { return remote(s) && s.State != pool.NeedsSignIn }, Command.logout},
		{"on", "Switch on", off, switchTo(true, (*config.Config).SetEnabled)},
		{"on-here", "Switch on in this project", off, switchTo(true, (*config.Config).SetEnabledInProject)},
		{"off", "Switch off", on, switchTo(false, (*config.Config).SetEnabled)},
		{"off-here", "Switch off in this project", on, switchTo(false, (*config.Config).SetEnabledInProject)},
	}
}

// Actions returns what may follow /mcp, before a server's name.
func Actions() []string {
	var words []string
	for _, action := range serverActions() {
		words = append(words, action.word)
	}
	return words
}

func (c Command) run(ctx context.Context, line string) (string, error) {
	word, name, _ := strings.Cut(line, " ")
	switch {
	case line == "" && c.Interactive && len(c.Gateway.Config().Servers) > 0:
		return c.menu(ctx)
	case line == "" || line == "status":
		return c.status(), nil
	}
	position := slices.Index(Actions(), word)
	if position < 0 || name == "" {
		return "", fmt.Errorf("usage: /mcp, /mcp status, or /mcp %s SERVER", strings.Join(Actions(), "|"))
	}
	server, err := c.Gateway.Config().Server(strings.TrimSpace(name))
	if err != nil {
		return "", err
	}
	return serverActions()[position].run(c, ctx, server)
}

func (c Command) tools(ctx context.Context, server *config.Server) (string, error) {
	if err := c.Gateway.List(ctx, gateway.Caller{}, server.Name); err != nil {
		return "", err
	}
	lines := []string{server.Name + ": " + c.summary(c.statusOf(server.Name))}
	for _, t := range c.Gateway.ToolsOf(gateway.Caller{}, server.Name) {
		name := t.Name
		if t.Direct {
			name += " (direct)"
		}
		lines = append(lines, "  "+name+": "+printable.FirstLine(t.Description, 70))
	}
	return strings.Join(lines, "\n"), nil
}

func (c Command) reconnect(ctx context.Context, server *config.Server) (string, error) {
	if err := c.Gateway.Reconnect(ctx, gateway.Caller{}, server.Name); err != nil {
		return "", err
	}
	return server.Name + ": " + c.summary(c.statusOf(server.Name)), nil
}

func (c Command) login(ctx context.Context, server *config.Server) (string, error) {
	if c.Prompter == nil {
		return "", errors.New("nobody is here to sign in; run extension-settings mcp login in a shell")
	}
	err := c.Gateway.Login(ctx, server.Name, client.Prompt{
		Show: func(page string) {
			c.Tell("Sign in to " + server.Name + " on this page:\n" + page)
			client.OpenBrowser(page)
		},
		Paste: func(ctx context.Context, retry string) (string, error) {
			title := "Waiting for the sign-in. If the browser is on another machine, paste the address that it ends on.\n" + retry
			return prompt.Input(ctx, c.Prompter, printable.Block(strings.TrimSpace(title)))
		},
	})
	if err != nil {
		return "", err
	}
	text, err := c.reconnect(ctx, server)
	return "Signed in. " + text, err
}

func (c Command) logout(_ context.Context, server *config.Server) (string, error) {
	if had, err := c.Gateway.Logout(server.Name); !had {
		return "There is no sign-in to " + server.Name + ".", err
	}
	return "Signed out of " + server.Name + ".", nil
}

type switchSaver = func(cfg *config.Config, name string, on bool) (file string, err error)

func switchTo(on bool, save switchSaver) func(Command, context.Context, *config.Server) (string, error) {
	return func(c Command, _ context.Context, server *config.Server) (string, error) {
		where := "for this session"
		if !c.Gateway.Authorizer().Loader().SwitchRegistered(server, on) {
			file, err := save(c.Gateway.Config(), server.Name, on)
			if err != nil {
				return "", err
			}
			where = "in " + file
		}
		c.Gateway.Config() // This stops or starts the server.
		if on {
			return server.Name + " is switched on " + where + ".", nil
		}
		return server.Name + " is switched off " + where + ".", nil
	}
}
