package pitools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A View is all that Pi should show of the gateway at one moment.
type View struct {
	Servers []Server `json:"servers"`
	// Search is the description of ToolSearch, or empty if no server can be reached.
	Search string `json:"search"`
	// Prompts become slash commands.
	Prompts []gateway.Prompt `json:"prompts,omitempty"`
	// Activate names Pi's own tools that the configuration asks for.
	Activate []string `json:"activate,omitempty"`
	Footer   string   `json:"footer"`
	// Problems are each shown once.
	Problems []string `json:"problems,omitempty"`
}

// A Server is one server with its tools.
type Server struct {
	Name      string    `json:"name"`
	Namespace Namespace `json:"namespace"`
	// Instructions are the server's, as a model is given them.
	Instructions string `json:"instructions,omitempty"`
	// Unlisted says that the server's tools are not known, and Pending that they may be soon.
	Unlisted bool   `json:"unlisted"`
	Pending  bool   `json:"pending"`
	Revision uint32 `json:"revision"`
	// Tools is nil if the bridge has this revision.
	Tools []Tool `json:"tools,omitzero"`
}

// A Namespace is how Pi's codemode and tool_search group tools.
type Namespace struct {
	Name         string   `json:"name"`
	Aliases      []string `json:"aliases"`
	Description  string   `json:"description,omitempty"`
	Instructions string   `json:"instructions,omitempty"`
}

// Tool is what Pi needs to register a tool.
type Tool struct {
	Name        string          `json:"name"`
	Tool        string          `json:"tool"`
	Direct      bool            `json:"direct"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	// JSONArguments is the result of [schema.JSONArguments].
	JSONArguments map[string]string `json:"jsonArguments,omitempty"`
	// Structured is the schema of the result's structuredContent.
	Structured  json.RawMessage `json:"structured,omitempty"`
	Annotations map[string]bool `json:"annotations,omitempty"`
}

// View returns the session's view. It leaves out the tools of a server whose revision is known.
func (s Session) View(known map[string]uint32) View {
	g := s.Gateway
	caller := s.Caller
	nameInPi := s.namer()
	statuses := g.Statuses(caller)
	tools := map[string][]*catalog.Tool{}
	for _, t := range g.Tools(caller) {
		tools[t.Server.Name] = append(tools[t.Server.Name], t)
	}
	view := View{Servers: []Server{}, Footer: footer(statuses), Problems: problemsOf(g.Config(), statuses)}
	for _, status := range statuses {
		view.Servers = append(view.Servers, viewServer(status, tools[status.Server.Name], nameInPi, known))
	}
	if caller.Agent == "" { // What a subagent is told comes from a model, and must not run a command.
		view.Prompts = g.Prompts(caller)
	}
	statuses = slices.DeleteFunc(statuses, func(s pool.Status) bool { return !gateway.Reachable(s.State) })
	if len(statuses) > 0 {
		view.Search = g.SearchDescription(caller)
	}
	if slices.ContainsFunc(statuses, func(s pool.Status) bool { return s.Server.WantsToolSearch() }) {
		view.Activate = append(view.Activate, "tool_search")
	}
	wantsCodemode := func(s pool.Status) bool { return s.Server.WantsCodemode() }
	if g.Config().Settings.AutoEnableCodemode && slices.ContainsFunc(statuses, wantsCodemode) {
		view.Activate = append(view.Activate, "codemode")
	}
	return view
}

func viewServer(status pool.Status, tools []*catalog.Tool, nameInPi func(*catalog.Tool) string, known map[string]uint32) Server {
	name := status.Server.Name
	view := Server{
		Name: name,
		Namespace: Namespace{
			Name:        names.Sanitize(cmp.Or(status.Server.Prefix, name)),
			Aliases:     []string{name, names.PiPrefix + names.Sanitize(name)},
			Description: status.Summary(),
		},
		Unlisted: status.Listing == nil && gateway.Reachable(status.State),
	}
	view.Pending = view.Unlisted && status.Err == nil
	if len(tools) > 0 {
		view.Instructions = gateway.Instructions(tools[0])
	}
	if status.Listing != nil {
		view.Namespace.Instructions = status.Listing.Instructions
	}
	view.Revision = revisionOf(view.Namespace, tools)
	// A server whose entry has been edited keeps its tools until it is listed again.
	if revision, has := known[name]; has && (revision == view.Revision || view.Unlisted) {
		view.Revision = revision
		return view
	}
	view.Tools = make([]Tool, len(tools))
	for i, t := range tools {
		view.Tools[i] = Tool{
			Name:          nameInPi(t),
			Tool:          t.OriginalName,
			Direct:        t.Direct,
			Description:   t.Description,
			Parameters:    t.Input,
			JSONArguments: schema.JSONArguments(t.Input),
			Structured:    schema.Nest(t.Output, "/properties/structuredContent"),
			Annotations:   t.Hints,
		}
	}
	return view
}

func revisionOf(group Namespace, tools []*catalog.Tool) uint32 {
	sum := crc32.NewIEEE()
	fmt.Fprint(sum, group)
	for _, t := range tools {
		fmt.Fprint(sum, t.Name, t.Direct, t.OriginalName, t.Hints, t.Description)
		sum.Write(t.Input)
		sum.Write(t.Output)
	}
	return sum.Sum32()
}

// problemsOf returns the problems to show the user. It leaves out the failure of a lazy
// server with known tools, which happens during a call and is shown as the call's
// result.
func problemsOf(cfg *config.Config, statuses []pool.Status) []string {
	var problems []string
	for _, p := range cfg.Problems {
		problems = append(problems, printable.Line(p.Error()))
	}
	for _, s := range statuses {
		switch name := printable.Line(s.Server.Name); {
		case s.State == pool.NeedsSignIn:
			problems = append(problems, fmt.Sprintf("MCP server %q needs sign-in: /mcp login %s", name, name))
		case s.State == pool.Failed && (s.Listing == nil || s.Server.Lifecycle != config.Lazy):
			problems = append(problems, fmt.Sprintf("MCP server %q failed; /mcp says why", name))
		}
	}
	return problems
}
