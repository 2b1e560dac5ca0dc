// Package panel is the /mcp command in Pi: a few subcommands that answer with
// text, and a panel for servers, tools, rules, grants, calls and settings.
//
// Each screen of the panel is a [prompt.Question], so the bridge only draws and
// searches. Screens are built from the files each time they are shown.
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

	inPanel bool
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
		{"tools", "List its tools", func(s pool.Status) bool { return reachable(s) && s.Listing == nil }, Command.tools},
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
	case line == "" && c.Interactive:
		c.inPanel = true
		return c.browse(c.home)(ctx)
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
	summary, err := c.list(ctx, server.Name)
	if err != nil || c.inPanel {
		return summary, err
	}
	lines := []string{summary}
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
	return c.starting(ctx, server.Name, c.Gateway.Reconnect)
}

func (c Command) login(ctx context.Context, server *config.Server) (string, error) {
	if c.Prompter == nil {
		return "", errors.New("signing in needs a terminal; run extension-settings mcp login in a shell")
	}
	question := prompt.Question{Title: printable.Line("Waiting for the sign-in to " + server.Name), Expected: true, Menu: c.inPanel, Back: c.inPanel}
	err := c.Gateway.Login(ctx, server.Name, client.Prompt{
		Show: func(page string) {
			c.Tell("Sign in to " + server.Name + " on this page:\n" + page)
			question.Detail = "If the browser is on another machine, paste the address that it ends on."
			if c.inPanel { // The panel covers what Pi shows.
				question.Detail = "Sign in on this page:\n" + printable.Line(page) + "\n" + question.Detail
			}
			client.OpenBrowser(page)
		},
		Paste: func(ctx context.Context, retry string) (string, error) {
			question.Notice = printable.Block(retry)
			answer, err := c.Prompter.Ask(ctx, question)
			return answer.Text, err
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
		c.Gateway.Reload()
		if on {
			return server.Name + " is switched on " + where + ".", nil
		}
		return server.Name + " is switched off " + where + ".", nil
	}
}

// status is /mcp as text.
func (c Command) status() string {
	var lines []string
	for _, status := range c.Gateway.Statuses(gateway.Caller{}) {
		lines = append(lines, printable.Line(status.Server.Name)+": "+c.summary(status))
		if status.Err != nil {
			lines = append(lines, "  "+strings.ReplaceAll(status.Err.Error(), "\n", "\n  "))
		}
	}
	if len(lines) == 0 {
		lines = []string{"There are no MCP servers. Add one with: extension-settings mcp add"}
	}
	for _, p := range c.Gateway.Config().Problems {
		lines = append(lines, p.Error())
	}
	return strings.Join(lines, "\n")
}

func (c Command) statusOf(name string) pool.Status {
	for _, status := range c.Gateway.Statuses(gateway.Caller{}) {
		if status.Server.Name == name {
			return status
		}
	}
	return pool.Status{State: gateway.Off}
}

// summary is like "connected · 12 tools, 2 direct".
func (c Command) summary(status pool.Status) string {
	if status.Listing == nil {
		return string(status.State)
	}
	var tools, direct int
	for _, t := range c.Gateway.ToolsOf(gateway.Caller{}, status.Server.Name) {
		tools++
		if t.Direct {
			direct++
		}
	}
	text := fmt.Sprintf("%s · %d tool", status.State, tools)
	if tools != 1 {
		text += "s"
	}
	if direct > 0 {
		text += fmt.Sprintf(", %d direct", direct)
	}
	return text
}
