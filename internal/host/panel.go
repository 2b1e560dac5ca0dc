package host

import (
	"context"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/panel"
)

// attachPanel routes /mcp.
func (s *gatewaySession) attachPanel() {
	s.calls["gateway/command"] = jsonrpc.Handle(s.command)
}

func (s *gatewaySession) command(ctx context.Context, line string) (string, error) {
	tell := func(text string) { s.tell(levelInfo, text) }
	command := panel.Command{Gateway: s.open(), Prompter: s.prompter(), Interactive: s.hello.Mode == "tui", Tell: tell}
	return command.Run(ctx, line)
}
