package gateway

// This file is what a model reads and writes, in Pi and through mcp serve alike.
// A model has two fixed tools, so that finding a tool never changes the start
// of a request, which would lose the provider's cache of the conversation.

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/signature"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The definitions of ToolSearch and CallTool. Every request carries them.
const (
	SearchSchema = `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`

	CallDescription = "Call a tool that ToolSearch found."
	CallSchema      = `{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`
)

// SearchDescription is the description of ToolSearch. It names the caller's
// servers, so that a model knows what there is to search for. It has nothing
// that a server says, and so is the same before and after the server has started.
func (g *Gateway) SearchDescription(caller Caller) string {
	var servers []string
	for _, s := range g.reachable(g.begin(caller)) {
		name := s.Name()
		if description := printable.FirstLine(s.Definition().Description, 200); description != "" {
			name += " (" + description + ")"
		}
		servers = append(servers, name)
	}
	return `Find MCP tools by keywords, or get full definitions with "select:name1,name2". Servers: ` + strings.Join(servers, ", ")
}

// ErrNoQuery is the answer to a ToolSearch with a blank query.
var ErrNoQuery = errors.New(`ToolSearch needs a "query": keywords, or select:name1,name2`)

// shortInstructions is the length up to which a server's instructions are worth
// sending along with a tool that the model may well not want.
const shortInstructions = 300

// Answer returns the text of ToolSearch's result. Tools selected by name, or else the
// best match, get their full signature. The other tools get a brief one.
//
// A server's instructions follow if they are short or one of its tools is given in full.
// isNew is called once for each such server, and reports whether the model still needs
// its instructions. A nil isNew leaves all instructions out.
func (f Found) Answer(isNew func(server string) bool) string {
	var parts, brief, instructions []string
	asked := map[string]bool{}
	for i, t := range f.Tools {
		full := i < max(f.Named, 1)
		if full {
			parts = append(parts, signature.Full(t.Name, t.Description, t.Input))
		} else {
			brief = append(brief, signature.Brief(t.Name, t.Description, t.Input))
		}
		text := Instructions(t)
		worthSending := text != "" && (full || len(text) <= shortInstructions)
		if worthSending && isNew != nil && !asked[t.Server.Name] {
			asked[t.Server.Name] = true
			if isNew(t.Server.Name) {
				instructions = append(instructions, text)
			}
		}
	}
	if len(brief) > 0 {
		parts = append(parts, "Also:\n"+strings.Join(brief, "\n"))
	}
	unknown := slices.DeleteFunc(slices.Clone(f.Unknown), func(name string) bool { return name == names.ReadResult })
	if len(unknown) < len(f.Unknown) { // A careful model looks up the tool that a note has named.
		parts = append(parts, signature.Full(names.ReadResult, result.ReadDescription, []byte(result.ReadSchema)))
	}
	if len(parts) == 0 {
		parts = append(parts, "No tool matches.")
	}
	if len(unknown) > 0 {
		parts = append(parts, "Not found: "+strings.Join(unknown, ", "))
	}
	for _, server := range f.Unavailable {
		parts = append(parts, printable.FirstLine(server.String(), 300))
	}
	return strings.Join(append(parts, instructions...), "\n\n")
}

// maxInstructions is how many characters of a server's instructions a model gets.
const maxInstructions = 16_000

// Instructions returns the instructions of the tool's server, marked as the server's own
// words, or "" if it has none.
func Instructions(t *catalog.Tool) string {
	text := strings.TrimSpace(t.Listing.Instructions)
	if text == "" {
		return ""
	}
	return fmt.Sprintf("The MCP server %q says this about its tools:\n%s", t.Server.Name, printable.Truncate(text, maxInstructions))
}

// A CallInput is the input of CallTool.
type CallInput struct {
	// Name is for [Call.Name].
	Name string
	// Arguments are a JSON object.
	Arguments json.RawMessage
	// Filter is a jq filter for the result. It is not in [CallSchema], which every
	// request pays for: a model learns of it from the note on a large result.
	Filter string
}

// ParseCall reads the input of CallTool, which is valid JSON.
func ParseCall(input string) (CallInput, error) {
	var call CallInput
	var arguments, filter gjson.Result
	for key, value := range rawjson.Members(gjson.Parse(input)) { // Of two equal keys the last counts, as in JavaScript.
		switch key {
		case "name":
			call.Name = strings.TrimSpace(value.Str)
		case "arguments":
			arguments = value
		case "jq":
			filter = value
		default:
			// Without what the model put here, the call could do much more than was meant.
			return CallInput{}, fmt.Errorf(
				`CallTool takes only "name", "arguments" and "jq", not %.64q: put the tool's arguments in "arguments"`,
				key,
			)
		}
	}
	switch {
	case call.Name == "":
		return CallInput{}, errors.New(`CallTool needs a "name"`)
	case filter.Type != gjson.String && filter.Type != gjson.Null:
		return CallInput{}, errors.New(`"jq" must be a string`)
	case arguments.IsObject():
		call.Arguments = []byte(arguments.Raw)
	case arguments.Type == gjson.Null, arguments.Raw == `""`:
		call.Arguments = []byte("{}")
	case CheckArguments([]byte(arguments.Str)) == nil: // Models like to quote nested JSON.
		call.Arguments = []byte(arguments.Str)
	default:
		return CallInput{}, errors.New(`"arguments" must be a JSON object`)
	}
	call.Filter = strings.TrimSpace(filter.Str)
	if call.Filter == "" {
		return call, nil
	}
	if call.Name == names.ReadResult { // It takes the filter among its arguments.
		members := rawjson.ParseObject(string(call.Arguments))
		if members.Get("jq") != "" {
			return CallInput{}, errors.New(`give "jq" once, in "arguments"`)
		}
		return CallInput{Name: call.Name, Arguments: members.With("jq", filter.Raw).Bytes()}, nil
	}
	if err := jq.Check(call.Filter); err != nil {
		return CallInput{}, fmt.Errorf("%w. The tool was not called", err)
	}
	return call, nil
}

// Lookup returns the tool if it is known and the caller may see it, or nil. It starts nothing.
func (g *Gateway) Lookup(caller Caller, target Target) *catalog.Tool {
	now := g.begin(caller)
	s := g.pool.Server(target.Server)
	if s == nil {
		return nil
	}
	known := g.catalogFor(s)
	if t := known.Of(s.Listing().Find(target.Tool)); t != nil && now.Offers(t.Identity()) {
		return t
	}
	return nil
}

// ExplainFailure returns what to add to the result of a call through CallTool
// that failed: the tool's whole schema if the arguments do not fit it, or else
// "". The tool may be nil.
func ExplainFailure(t *catalog.Tool, arguments json.RawMessage) string {
	if t == nil {
		return ""
	}
	if mismatch := signature.Mismatch(t.Input, arguments); mismatch != "" {
		return mismatch + ". " + Schema(t)
	}
	return ""
}

// Schema returns a tool's whole input schema, for a model that got its arguments wrong.
func Schema(t *catalog.Tool) string {
	return fmt.Sprintf("The input schema of %s is:\n%s", t.Name, t.Input)
}
