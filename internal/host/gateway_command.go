package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// An mcpCommand is one run of /mcp.
type mcpCommand struct {
	*gatewaySession
	gateway *gateway.Gateway
}

// A serverAction is something that /mcp does to one server. It answers with text.
type serverAction struct {
	word, label string
	fits        func(gateway.Status) bool // whether the menu offers it
	run         func(c mcpCommand, ctx context.Context, server *config.Server) (string, error)
}

func serverActions() []serverAction {
	reachable := func(s gateway.Status) bool { return s.State.Reachable() }
	remote := func(s gateway.Status) bool { return reachable(s) && s.Server.Transport != config.Stdio }
	off := func(s gateway.Status) bool { return s.State == gateway.Off }
	on := func(s gateway.Status) bool { return !off(s) }
	return []serverAction{
		{"login", "Sign in", func(s gateway.Status) bool { return remote(s) && s.State != gateway.Connected }, mcpCommand.login},
		{"tools", "Show its tools", reachable, mcpCommand.tools},
		{"reconnect", "Reconnect", reachable, mcpCommand.reconnect},
		{"logout", "Sign out", func(s gateway.Status) bool { return remote(s) && s.State != gateway.NeedsSignIn }, mcpCommand.logout},
		{"on", "Switch on", off, switchTo(true, (*config.Config).SetEnabled)},
		{"on-here", "Switch on in this project", off, switchTo(true, (*config.Config).SetEnabledInProject)},
		{"off", "Switch off", on, switchTo(false, (*config.Config).SetEnabled)},
		{"off-here", "Switch off in this project", on, switchTo(false, (*config.Config).SetEnabledInProject)},
	}
}

func actionWords() []string {
	var words []string
	for _, action := range serverActions() {
		words = append(words, action.word)
	}
	return words
}

// command runs /mcp with the text that follows it.
func (s *gatewaySession) command(ctx context.Context, line string) (string, error) {
	g, err := s.open()
	if err != nil {
		return "", err
	}
	text, err := mcpCommand{s, g}.run(ctx, strings.TrimSpace(line))
	if errors.Is(err, prompt.ErrDismissed) {
		return "", nil
	} else if err != nil {
		return "", errors.New(printable.Block(err.Error()))
	}
	return printable.Block(text), nil
}

func (c mcpCommand) run(ctx context.Context, line string) (string, error) {
	word, name, _ := strings.Cut(line, " ")
	switch {
	case line == "" && c.hello.Mode == "tui" && len(c.gateway.Config().Servers) > 0:
		return c.menu(ctx)
	case line == "" || line == "status":
		return c.status(), nil
	}
	position := slices.Index(actionWords(), word)
	if position < 0 || name == "" {
		return "", fmt.Errorf("usage: /mcp, /mcp status, or /mcp %s SERVER", strings.Join(actionWords(), "|"))
	}
	server, err := c.gateway.Config().Server(strings.TrimSpace(name))
	if err != nil {
		return "", err
	}
	return serverActions()[position].run(c, ctx, server)
}

func (c mcpCommand) tools(ctx context.Context, server *config.Server) (string, error) {
	if err := c.gateway.List(ctx, gateway.Caller{}, server.Name); err != nil {
		return "", err
	}
	lines := []string{server.Name + ": " + c.summary(c.statusOf(server.Name))}
	for _, t := range c.gateway.ToolsOf(gateway.Caller{}, server.Name) {
		name := t.Name
		if t.Direct {
			name += " (direct)"
		}
		lines = append(lines, "  "+name+": "+printable.FirstLine(t.Description, 70))
	}
	return strings.Join(lines, "\n"), nil
}

func (c mcpCommand) reconnect(ctx context.Context, server *config.Server) (string, error) {
	if err := c.gateway.Reconnect(ctx, gateway.Caller{}, server.Name); err != nil {
		return "", err
	}
	return server.Name + ": " + c.summary(c.statusOf(server.Name)), nil
}

func (c mcpCommand) login(ctx context.Context, server *config.Server) (string, error) {
	if !c.hello.HasUI {
		return "", errors.New("nobody is here to sign in; run extension-settings mcp login in a shell")
	}
	err := c.gateway.Login(ctx, server.Name, client.Prompt{
		Show: func(page string) {
			c.tell(levelInfo, "Sign in to "+server.Name+" on this page:\n"+page)
			client.OpenBrowser(page)
		},
		Paste: func(ctx context.Context, retry string) (string, error) {
			title := "Waiting for the sign-in. If the browser is on another machine, paste the address that it ends on.\n" + retry
			return prompt.Input(ctx, c.prompts, printable.Block(strings.TrimSpace(title)))
		},
	})
	if err != nil {
		return "", err
	}
	text, err := c.reconnect(ctx, server)
	return "Signed in. " + text, err
}

func (c mcpCommand) logout(_ context.Context, server *config.Server) (string, error) {
	if had, err := c.gateway.Logout(server.Name); !had {
		return "There is no sign-in to " + server.Name + ".", err
	}
	return "Signed out of " + server.Name + ".", nil
}

type switchSaver = func(cfg *config.Config, name string, on bool) (file string, err error)

func switchTo(on bool, save switchSaver) func(mcpCommand, context.Context, *config.Server) (string, error) {
	return func(c mcpCommand, _ context.Context, server *config.Server) (string, error) {
		where := "for this session"
		if !c.part.switchRegistered(server, on) {
			file, err := save(c.gateway.Config(), server.Name, on)
			if err != nil {
				return "", err
			}
			where = "in " + file
		}
		c.reload()
		return fmt.Sprintf("%s is switched %s %s.", server.Name, map[bool]string{true: "on", false: "off"}[on], where), nil
	}
}
