package pitools

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// A Session is a gateway as one Pi session uses it.
type Session struct {
	Gateway *gateway.Gateway
	Caller  gateway.Caller
	// allowlist is [pi.Args.Tools].
	allowlist []string
	// limited says that the allowlist limits MCP tools too.
	limited bool
	// mayDeclareReader says that Pi would not drop ReadResult as a tool of its own.
	mayDeclareReader bool
}

// NewSession returns the session of a Pi with these arguments.
//
// Pi's --tools leaves MCP tools to searches and scripts unless an entry starts
// with mcp__. Here an entry in any other spelling limits them too.
func NewSession(g *gateway.Gateway, caller gateway.Caller, args pi.Args) Session {
	caller.Caller = caller.Restricted(policy.ToolsFlag(args)...)
	readerListed := args.Tools == nil || namesReader(args.Tools)
	readerExcluded := namesReader(args.ExcludeTools) || namesReader(args.RemovedTools)
	return Session{g, caller, args.Tools, policy.ListsMCPTools(args), readerListed && !readerExcluded}
}

// namer returns a function that gives a tool's name in Pi. That is the catalog's name,
// unless --tools would make Pi drop it. Such a tool gets the name that Pi's own MCP
// would give it, because Pi keeps those names.
func (s Session) namer() func(*catalog.Tool) string {
	if s.allowlist == nil {
		return func(t *catalog.Tool) string { return t.Name }
	}
	var inPi []names.Server
	for _, server := range s.Gateway.Config().Spellings.Names() {
		inPi = append(inPi, names.Server{Name: server, Prefix: names.PrefixMCP.Of(server)})
	}
	servers := names.NewServers(inPi)
	piNames := map[*pool.ToolDefinition]string{}
	return func(t *catalog.Tool) string {
		// An entry for a tool with no prefix looks like any other, so the list may be meant to limit its server.
		unprefixed := t.Server.Prefix == "" && !s.limited
		if unprefixed || slices.ContainsFunc(s.allowlist, func(entry string) bool { return names.Match(entry, t.Name) }) {
			return t.Name
		}
		if piNames[t.ToolDefinition] == "" {
			var tools []names.Tool
			for _, name := range t.Listing.Names() {
				tools = append(tools, names.Tool{Server: t.Server.Name, Name: name})
			}
			for i, name := range servers.Aliases(tools, nil) {
				piNames[&t.Listing.Tools[i]] = name
			}
		}
		return piNames[t.ToolDefinition]
	}
}
