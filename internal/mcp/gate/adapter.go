package gate

import (
	"cmp"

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

// identify returns the tool with as much as the cache says about it. If the tool
// reads a resource, it also returns that resource under our name for it, get_NAME.
func (a adapterTools) identify(server, name string) (found names.Tool, resources []names.Tool) {
	siblings := a[server]
	found = names.Tool{Server: server, Name: name, Siblings: siblings}
	if siblings == nil {
		return found, nil
	}
	for _, t := range siblings.Tools {
		t.Server = server
		t.Siblings = siblings
		if t.Name == name {
			return t, nil
		}
		if t.AdapterName() == name {
			found.Resource = cmp.Or(found.Resource, t.Resource)
			resources = append(resources, t)
		}
	}
	return found, resources
}
