package pool

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// ReadResource is the original name of the tool that reads a resource by its URI.
const ReadResource = policy.ReadResource

const (
	// maxResourceTools is the most resources that are each offered as a tool, and kept in the cache.
	maxResourceTools = 100
	// maxDescribedTemplates is how many templates the description of [ReadResource] has.
	maxDescribedTemplates = 12
)

// ResourceLists are the part of a listing that is about resources.
type ResourceLists struct {
	// HasResources says that the server serves resources, and that they are exposed.
	HasResources bool `json:"hasResources,omitempty"`
	// Partial says that the server's resources are not known, or were too many to cache.
	Partial bool `json:"partial,omitempty"`
	// Linked says that one of the server's results has had a link to a resource.
	Linked    bool       `json:"linked,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	Templates []Template `json:"templates,omitempty"`
}

// A Location is the URI of a resource.
type Location struct {
	URI      string `json:"uri,omitempty"` // less any secret
	Redacted bool   `json:"redacted,omitempty"`

	secretURI string
}

// Callable is false for a resource from the cache whose URI has lost a secret.
func (l Location) Callable() bool { return !l.Redacted || l.secretURI != "" }

// Address returns the URI to read the resource by.
func (l Location) Address() string { return cmp.Or(l.secretURI, l.URI) }

// Metadata describes a resource or a template.
type Metadata struct {
	Name        string `json:"name"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	MIMEType    string `json:"mimeType,omitempty"`
}

// A Resource is one that its server lists.
type Resource struct {
	// Tool is the original name of the tool for it, and so its name in rules.
	Tool string `json:"tool"`
	Location
	Metadata
}

// A Template stands for resources that are not listed.
type Template struct {
	URITemplate string `json:"uriTemplate"`
	Metadata
}

func metadataOf(listed gjson.Result, redact func(string) string) Metadata {
	text := func(key string) string { return redact(listed.Get(key).Str) }
	return Metadata{text("name"), text("title"), text("description"), text("mimeType")}
}

// isForModels is false for the page of an MCP App, and for a missing URI.
func isForModels(uri string) bool { return uri != "" && !strings.HasPrefix(uri, "ui://") }

// setResources names the resources. If two names would be equal, or equal to a tool's,
// they get a hash of the URI. Names are made before redaction, since a rule for a name
// must hold whatever the server's secrets are.
func (l *Listing) setResources(resources []json.RawMessage, redact func(string) string) {
	var kept []gjson.Result
	seen := map[string]bool{}
	uses := map[string]int{}
	for _, name := range l.Names() {
		uses[name]++
	}
	for _, raw := range resources {
		resource := gjson.ParseBytes(raw)
		if uri := resource.Get("uri").Str; !seen[uri] && isForModels(uri) {
			seen[uri] = true
			uses[names.ResourceTool(resource.Get("name").Str, "")]++
			kept = append(kept, resource)
		}
	}
	l.Resources = nil
	l.Partial = false
	for _, listed := range kept {
		name := listed.Get("name").Str
		uri := listed.Get("uri").Str
		resource := Resource{names.ResourceTool(name, ""), Location{URI: redact(uri)}, metadataOf(listed, redact)}
		if uses[resource.Tool] > 1 {
			resource.Tool = names.ResourceTool(name, uri)
		}
		if resource.URI != uri {
			resource.Redacted = true
			resource.secretURI = uri
		}
		l.Resources = append(l.Resources, resource)
	}
}

func (l *Listing) setTemplates(templates []json.RawMessage, redact func(string) string) {
	l.Templates = nil
	for _, raw := range templates {
		listed := gjson.ParseBytes(raw)
		if uri := listed.Get("uriTemplate").Str; isForModels(uri) {
			l.Templates = append(l.Templates, Template{redact(uri), metadataOf(listed, redact)})
		}
	}
}

// addResourceTools offers a tool for each resource, if there are few, and [ReadResource]
// for all. Many servers declare resources and have none, so ReadResource is offered only
// when there is something to read.
func (l *Listing) addResourceTools() {
	taken := map[string]bool{}
	for _, name := range l.Names() {
		taken[name] = true
	}
	for _, resource := range l.Resources {
		if len(l.Resources) <= maxResourceTools && !taken[resource.Tool] {
			l.Tools = append(l.Tools, resource.tool())
		}
	}
	if l.HasResources && !taken[ReadResource] && (l.Partial || l.Linked || len(l.Resources)+len(l.Templates) > 0) {
		l.Tools = append(l.Tools, l.reader())
	}
}

func (r Resource) tool() ToolDefinition {
	return ToolDefinition{
		OriginalName: r.Tool,
		Location:     r.Location,
		Title:        r.Title,
		Description:  strings.TrimSpace("Read the resource " + cmp.Or(r.Title, r.Name, r.URI) + ". " + r.Description),
		Input:        []byte(noArguments),
		Hints:        readOnly(),
	}
}

func (l *Listing) reader() ToolDefinition {
	lines := []string{"Read a resource or a resource link by its URI. With no URI, list the resources and templates."}
	for _, t := range l.Templates[:min(len(l.Templates), maxDescribedTemplates)] {
		lines = append(lines, t.URITemplate+" "+printable.FirstLine(cmp.Or(t.Description, t.Title, t.Name), 80))
	}
	return ToolDefinition{
		OriginalName:     ReadResource,
		ReadsAnyResource: true,
		Description:      strings.Join(lines, "\n"),
		Input:            []byte(policy.ReaderSchema),
		Hints:            readOnly(),
	}
}

// Reader returns the tool that reads any resource, or nil if the server has none to read.
func (l *Listing) Reader() *ToolDefinition {
	if tool := l.Find(ReadResource); tool != nil && tool.ReadsAnyResource {
		return tool
	}
	return nil
}

// ResourcesAt returns the listed resources with exactly that URI. If there are none, it
// returns every resource that a server might take the URI for.
func (l *Listing) ResourcesAt(uri string) (resources []Resource, exact bool) {
	if l == nil {
		return nil, false
	}
	l.indexingResources.Do(func() {
		l.byURI = map[string][]Resource{}
		l.byLooseURI = map[string][]Resource{}
		for _, r := range l.Resources {
			for _, uri := range names.AppendNew(nil, r.URI, r.Address()) {
				loose := looseURI(uri)
				l.byURI[uri] = append(l.byURI[uri], r)
				l.byLooseURI[loose] = append(l.byLooseURI[loose], r)
			}
		}
	})
	resources = l.byURI[uri]
	if len(resources) > 0 {
		return resources, true
	}
	keys := []string{looseURI(uri)}
	for _, other := range paths.Respellings(uri) {
		keys = names.AppendNew(keys, looseURI(other))
	}
	for _, key := range keys {
		resources = append(resources, l.byLooseURI[key]...)
	}
	return resources, false
}

// looseURI takes out of a URI all that some server disregards: case, escapes,
// white space, dot segments, repeated slashes, a user, a port, a query and a fragment.
func looseURI(uri string) string {
	uri = strings.Map(func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case unicode.IsSpace(r) || unicode.IsControl(r):
			return -1
		}
		return unicode.ToLower(r)
	}, paths.Unescape(uri[:strings.IndexAny(uri+"?", "?#")]))

	scheme, rest, _ := strings.Cut(uri, ":")
	host := ""
	if afterSlashes, ok := strings.CutPrefix(rest, "//"); ok {
		host, rest, _ = strings.Cut(afterSlashes, "/")
		host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	}
	if host == "localhost" {
		host = ""
	}
	return scheme + ":" + path.Join("/", host, path.Join("/", rest))
}
