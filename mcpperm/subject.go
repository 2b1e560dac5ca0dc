package mcpperm

import (
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

// A Subject is what a decision is about: a [Tool], a [Call] or an [Invocation].
type Subject interface{ call() policy.Call }

// A Tool is a call to a tool whose true server and name are known. Neither is
// trimmed or split. Prefer it to a [Call], whose names have to be worked out.
type Tool struct {
	Server string
	Name   string
}

func (t Tool) call() policy.Call {
	return policy.Call{Tool: names.Tool{Server: t.Server, Name: t.Name}, AllDeclared: true}
}

// A Call is the input of pi-mcp-adapter's "mcp" tool. Fields are trimmed, and
// the first that is not empty decides what the call does. With none, it asks
// for the status.
type Call struct {
	Tool     string `json:"tool,omitempty"`     // calls a tool, named in any spelling
	Connect  string `json:"connect,omitempty"`  // connects to a server
	Describe string `json:"describe,omitempty"` // describes a tool
	Search   string `json:"search,omitempty"`   // searches for tools
	Server   string `json:"server,omitempty"`   // lists a server's tools, or narrows one of the above
}

func (c Call) call() policy.Call { return policy.Call{Input: new(policy.Input(c)), AllDeclared: true} }

// An Invocation is a subject with what the conditions of rules look at. Where a
// condition needs arguments or hints that are not known, an allow does not count
// and a restriction asks.
type Invocation struct {
	Subject
	// Arguments are the call's, as a JSON object. Nil means that they are not known.
	Arguments json.RawMessage
	// Hints are the tool's annotations, such as readOnlyHint. Nil means that they are not known.
	Hints map[string]bool
	// Schema is the tool's input schema. With it, only an argument that it declares
	// can satisfy an allow or a limit, and its defaults count. Without it, any argument can.
	Schema json.RawMessage
}

func (i Invocation) call() policy.Call {
	call := i.Subject.call()
	call.Arguments = i.Arguments
	call.Tool.Hints = i.Hints
	call.Tool.Schema = i.Schema
	return call
}

// Targets returns the names that rules are matched against for call, the most
// specific first, given the names of the configured servers. A [Decision] has
// these and then "mcp".
func Targets(call Call, servers []string) []string {
	return policy.Targets(policy.Input(call), names.ServersNamed(servers...))
}
