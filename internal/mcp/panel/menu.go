package panel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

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
		lines = []string{"There are no MCP servers. Add them to " + c.Gateway.Authorizer().Workspace().Global("mcp.json").Path + "."}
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

// menu lets the person choose a server, and then what to do with it.
func (c Command) menu(ctx context.Context) (string, error) {
	for {
		statuses := c.Gateway.Statuses(gateway.Caller{})
		width := 0
		for _, status := range statuses {
			width = max(width, len(status.Server.Name))
		}
		rows := make([]string, len(statuses))
		for i, status := range statuses {
			rows[i] = printable.Line(fmt.Sprintf("%-*s  %s", width, status.Server.Name, c.summary(status)))
		}
		chosen, err := prompt.Select(ctx, c.Prompter, "MCP servers", rows)
		if err != nil {
			return "", err
		}
		if text, err := c.serverMenu(ctx, statuses[chosen]); !errors.Is(err, prompt.ErrDismissed) {
			return text, err
		}
	}
}

func (c Command) serverMenu(ctx context.Context, status pool.Status) (string, error) {
	server := status.Server
	title := fmt.Sprintf("%s: %s\n%s %s, %s, from %s", server.Name, c.summary(status), server.Transport, server.Target(), server.Lifecycle, server.Origin)
	if status.Err != nil {
		title += "\n" + status.Err.Error()
	}
	actions := slices.DeleteFunc(serverActions(), func(action serverAction) bool { return !action.fits(status) })
	labels := make([]string, len(actions))
	for i, action := range actions {
		labels[i] = action.label
	}
	chosen, err := prompt.Select(ctx, c.Prompter, printable.Block(title), labels)
	if err != nil {
		return "", err
	}
	return actions[chosen].run(c, ctx, server)
}
