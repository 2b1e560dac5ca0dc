package gate

import (
	"cmp"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// adapterTools are the tools that pi-mcp-adapter has listed, by server. It reports
// a call without the tool's schema, and writes its cache whenever it lists a server.
type adapterTools map[string]*names.Siblings

func newAdapterCache(dirs pi.Dirs) *textfile.Cache[adapterTools] {
	// If the cache cannot be read no schema is known, and conditions that need one ask.
	return jsonfile.NewCache(dirs.Global("mcp-cache.json"), func(cache *jsonfile.Document, _ error) adapterTools {
		servers := adapterTools{}
		for _, server := range cache.Get("servers").Members() {
			var tools []names.Tool
			for _, tool := range server.Get("tools").Items() {
				tools = append(tools, names.Tool{Name: tool.Get("name").Str, Schema: []byte(cmp.Or(tool.Get("inputSchema").Raw, "{}"))})
			}
			for _, resource := range server.Get("resources").Items() {
				tools = append(tools, names.Tool{Name: names.ResourceTool(resource.Get("name").Str, ""), Resource: resource.Get("uri").Str})
			}
			servers[server.Key] = names.NewSiblings(tools)
		}
		return servers
	})
}

// identify returns the tool with as much as the cache says about it.
func (a adapterTools) identify(server, name string) names.Tool {
	found := names.Tool{Name: name}
	siblings := a[server]
	if siblings != nil {
		if i := slices.IndexFunc(siblings.Tools, func(t names.Tool) bool { return t.Name == name }); i >= 0 {
			found = siblings.Tools[i]
		} else if i := slices.IndexFunc(siblings.Tools, func(t names.Tool) bool { return t.AdapterName() == name }); i >= 0 {
			found.Resource = siblings.Tools[i].Resource
		}
	}
	found.Server = server
	found.Siblings = siblings
	return found
}
