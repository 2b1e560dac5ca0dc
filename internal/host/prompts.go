package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

func (s *gatewaySession) attachPrompts() {
	s.calls["prompts/get"] = jsonrpc.Handle(s.getPrompt)
	s.calls["prompts/complete"] = jsonrpc.Handle(s.completePrompt)
}

type promptParams struct {
	callContext
	Command string `json:"command"`
	// Line is what was typed after the command.
	Line string `json:"line"`
}

func (s *gatewaySession) findPrompt(ctx context.Context, params promptParams) (gateway.Caller, gateway.Prompt, error) {
	tools := s.tools(params.callContext)
	p, ok := tools.Gateway.FindPrompt(ctx, tools.Caller, func(p gateway.Prompt) bool { return p.Command == params.Command })
	if !ok {
		return tools.Caller, p, fmt.Errorf("/%s is not available: no server has that prompt, "+
			"or it is denied or hidden; extension-settings mcp prompts lists them", params.Command)
	}
	return tools.Caller, p, nil
}

// getPrompt returns the content of the user message that a prompt's command stands for.
func (s *gatewaySession) getPrompt(ctx context.Context, params promptParams) (json.RawMessage, error) {
	caller, p, err := s.findPrompt(ctx, params)
	if err != nil {
		return nil, err
	}
	arguments, err := p.ParseArguments(params.Line)
	if err != nil {
		return nil, err
	}
	answer, err := s.open().Call(ctx, caller, gateway.Call{Target: p.Target, Arguments: arguments})
	if err != nil {
		s.explainRefusal(err)
		return nil, errors.New(printable.Block(err.Error()))
	}
	return s.open().Guard().Content(ctx, answer.Encoded(), result.Delivery{}), nil
}

func (s *gatewaySession) completePrompt(ctx context.Context, params promptParams) ([]gateway.Completion, error) {
	caller, p, err := s.findPrompt(ctx, params)
	if err != nil {
		return nil, err
	}
	return s.open().CompleteLine(ctx, caller, p, params.Line)
}
