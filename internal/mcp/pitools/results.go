package pitools

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Recipient is what the bridge knows of the model that gets a call's result.
type Recipient struct {
	HasCallTool bool `json:"hasCallTool"`
	// Filter is the "jq" of the CallTool that made the call.
	Filter string `json:"jq"`
}

// ForModel returns the result of a call, or its error, as Pi gives it to a model.
func (s Session) ForModel(ctx context.Context, to Recipient, answer gateway.Result, err error) json.RawMessage {
	if err != nil {
		answer.Raw = result.Error(err.Error())
	}
	var reader *result.Reader
	if to.HasCallTool || to.Filter != "" || s.mayDeclareReader {
		reader = result.NewReader(!to.HasCallTool, nil)
	}
	raw, delivery := answer.ForGuard(reader, to.Filter)
	content := s.Gateway.Guard().Content(ctx, raw, delivery)
	var kept []string
	if reader != nil {
		kept = reader.Given()
	}
	return piResult(content, result.IsError(answer.Raw), kept)
}

// A Read is a call of ReadResult.
type Read struct {
	Arguments   json.RawMessage `json:"arguments"`
	HasCallTool bool            `json:"hasCallTool"`
	// Given are the ids of the results in the conversation.
	Given []string `json:"given"`
}

// Read answers ReadResult.
func (s Session) Read(ctx context.Context, read Read) (json.RawMessage, error) {
	reader := result.NewReader(!read.HasCallTool, read.Given)
	text, err := s.Gateway.Guard().Read(ctx, read.Arguments, reader)
	if err != nil {
		return nil, err
	}
	content := `[{"type":"text","text":` + rawjson.Quote(text) + `}]`
	return piResult([]byte(content), false, reader.Given()[len(read.Given):]), nil
}

// piResult builds a tool result for Pi. It concatenates text instead of encoding,
// because the content may be megabytes long.
func piResult(content []byte, isError bool, kept []string) json.RawMessage {
	start := `{"isError":` + strconv.FormatBool(isError)
	if len(kept) > 0 {
		ids, _ := rawjson.Marshal(kept) // Strings always encode.
		start += `,"results":` + ids
	}
	return slices.Concat([]byte(start+`,"content":`), content, []byte("}"))
}

// namesReader reports whether an entry of a list on Pi's command line stands for ReadResult.
func namesReader(list []string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return names.Match(entry, names.ReadResult) })
}
