package pool

import (
	"cmp"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool/schema"
)

// A Listing is what one server offers. It is not modified once made.
type Listing struct {
	ListedAt     time.Time        `json:"listedAt"`
	Instructions string           `json:"instructions,omitempty"`
	Tools        []ToolDefinition `json:"tools"`

	indexing   sync.Once
	byName     map[string]*ToolDefinition
	formCounts map[string]int
}

// A ToolDefinition is one of a server's tools, or one of its resources as a tool.
type ToolDefinition struct {
	// OriginalName is the server's name for a tool, or get_<name> for a resource. It is
	// unique in its listing, and permission is decided on it.
	OriginalName string          `json:"name"`
	URI          string          `json:"uri,omitempty"` // of a resource, less any secret
	Redacted     bool            `json:"redacted,omitempty"`
	Title        string          `json:"title,omitempty"`
	Description  string          `json:"description"`
	Input        json.RawMessage `json:"inputSchema"`
	Output       json.RawMessage `json:"outputSchema,omitempty"`
	Hints        map[string]bool `json:"annotations,omitempty"`

	secretURI string
}

// Callable is false for a resource from the cache whose URI has lost a secret.
func (d *ToolDefinition) Callable() bool { return !d.Redacted || d.secretURI != "" }

// Address returns the URI to read a resource by.
func (d *ToolDefinition) Address() string { return cmp.Or(d.secretURI, d.URI) }

// NewListing makes a listing of the entries of tools/list and resources/list.
// An entry that cannot be called, for want of a name or a URI, is left out.
// Servers repeat their secrets in what they say; redact takes those out of text.
func NewListing(instructions string, tools, resources []json.RawMessage, redact func(string) string) *Listing {
	listing := &Listing{ListedAt: time.Now(), Instructions: redact(instructions)}
	taken := map[string]bool{"": true}
	for _, raw := range tools {
		if tool := toolDefinition(gjson.Parse(schema.Redact(gjson.GetBytes(raw, "@ugly").Raw, redact))); !taken[tool.OriginalName] {
			taken[tool.OriginalName] = true
			listing.Tools = append(listing.Tools, tool)
		}
	}
	listing.Tools = append(listing.Tools, resourceTools(resources, taken, redact)...)
	return listing
}

func toolDefinition(listed gjson.Result) ToolDefinition {
	annotations := listed.Get("annotations")
	tool := ToolDefinition{OriginalName: listed.Get("name").Str, Title: cmp.Or(listed.Get("title").Str, annotations.Get("title").Str)}
	input, note := schema.Input(listed.Get("inputSchema").Raw)
	tool.Input = json.RawMessage(input)
	tool.Description = cmp.Or(strings.TrimSpace(listed.Get("description").Str), tool.Title, tool.OriginalName)
	if note != "" {
		tool.Description += "\n" + note
	}
	if output := listed.Get("outputSchema"); output.IsObject() {
		tool.Output = json.RawMessage(output.Raw)
	}
	for _, hint := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
		if value := annotations.Get(hint); value.IsBool() {
			if tool.Hints == nil {
				tool.Hints = map[string]bool{}
			}
			tool.Hints[hint] = value.Bool()
		}
	}
	return tool
}

// resourceTools tells apart, by their URIs, resources whose names come out the
// same as one another's or as a tool's. Names are made before any redaction,
// since a rule for a name must hold whatever the server's secrets are.
func resourceTools(resources []json.RawMessage, taken map[string]bool, redact func(string) string) []ToolDefinition {
	var kept []gjson.Result
	seen, uses := map[string]bool{"": true}, map[string]int{}
	for _, raw := range resources {
		resource := gjson.ParseBytes(raw)
		// A ui:// resource is the page of an MCP App, which is not for a model.
		if uri := resource.Get("uri").Str; !seen[uri] && !strings.HasPrefix(uri, "ui://") {
			seen[uri] = true
			uses[names.ResourceTool(resource.Get("name").Str, "")]++
			kept = append(kept, resource)
		}
	}
	tools := make([]ToolDefinition, len(kept))
	for i, resource := range kept {
		name := names.ResourceTool(resource.Get("name").Str, "")
		if taken[name] || uses[name] > 1 {
			name = names.ResourceTool(resource.Get("name").Str, resource.Get("uri").Str)
		}
		tools[i] = resourceTool(name, resource, redact)
	}
	return tools
}

func resourceTool(name string, resource gjson.Result, redact func(string) string) ToolDefinition {
	text := func(key string) string { return redact(resource.Get(key).Str) }
	tool := ToolDefinition{
		OriginalName: name,
		URI:          text("uri"),
		Title:        text("title"),
		Description:  strings.TrimSpace("Read the resource " + cmp.Or(text("title"), text("name"), text("uri")) + ". " + text("description")),
		Input:        json.RawMessage(`{"type":"object","properties":{}}`),
		Hints:        map[string]bool{"readOnlyHint": true},
	}
	if whole := resource.Get("uri").Str; whole != tool.URI {
		tool.Redacted, tool.secretURI = true, whole
	}
	return tool
}

// Find returns the tool with that original name, or nil. A nil listing has none.
func (l *Listing) Find(name string) *ToolDefinition {
	if l == nil {
		return nil
	}
	l.indexing.Do(l.index)
	return l.byName[name]
}

// Identify returns the identity of one of the server's tools, but for its alias.
// It has only names if the listing is nil or lacks the tool.
func (l *Listing) Identify(server, name string) names.Tool {
	t := names.Tool{Server: server, Name: name}
	if definition := l.Find(name); definition != nil {
		t.Hints, t.FormCounts = definition.Hints, l.formCounts
		if t.Hints == nil {
			t.Hints = map[string]bool{}
		}
	}
	return t
}

// Names returns the original names of the tools.
func (l *Listing) Names() []string {
	var list []string
	for i := 0; l != nil && i < len(l.Tools); i++ {
		list = append(list, l.Tools[i].OriginalName)
	}
	return list
}

func (l *Listing) index() {
	l.byName, l.formCounts = make(map[string]*ToolDefinition, len(l.Tools)), names.CountForms(l.Names())
	for i := range l.Tools {
		l.byName[l.Tools[i].OriginalName] = &l.Tools[i]
	}
}

// Stale reports whether the listing is old enough to be read again.
func (l *Listing) Stale() bool { return l != nil && time.Since(l.ListedAt) > 7*24*time.Hour }
