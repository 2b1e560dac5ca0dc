package pool

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Listing is what one server offers. It is not modified once it is in use.
type Listing struct {
	ListedAt time.Time `json:"listedAt"`
	// TTL is how long the server says that its lists hold, or nil if it does not say.
	TTL          *time.Duration `json:"ttl,omitempty"`
	Instructions string         `json:"instructions,omitempty"`
	// Tools are offered to a model: first the server's own tools, then the tools that read
	// its resources.
	Tools []ToolDefinition `json:"tools"`
	// Omitted says, by name, why each of the server's other tools cannot be used.
	Omitted map[string]string `json:"omitted,omitempty"`
	Prompts []Prompt          `json:"prompts,omitempty"`
	ResourceLists

	indexing sync.Once
	byName   map[string]*ToolDefinition
	unlisted []string
	siblings *names.Siblings

	indexingResources sync.Once
	byURI, byLooseURI map[string][]Resource
}

// A ToolDefinition is something that can be called: one of a server's tools, or
// a resource or a prompt in the form of a tool.
type ToolDefinition struct {
	// OriginalName is the server's name for a tool, get_NAME for a resource and
	// prompt/NAME for a prompt. It is unique in its listing, and permission is decided on it.
	OriginalName string          `json:"name"`
	Title        string          `json:"title,omitempty"`
	Description  string          `json:"description"`
	Input        json.RawMessage `json:"inputSchema"`
	Output       json.RawMessage `json:"outputSchema,omitempty"`
	Hints        map[string]bool `json:"annotations,omitempty"`

	// At most one of these says what the tool stands for.
	Location
	ReadsAnyResource bool    `json:"readsAnyResource,omitempty"`
	Prompt           *Prompt `json:"-"`
}

// A Prompt is one of a server's prompts.
type Prompt struct {
	Name        string           `json:"name"`
	Title       string           `json:"title,omitempty"`
	Description string           `json:"description,omitempty"`
	Arguments   []PromptArgument `json:"arguments,omitempty"`
}

// A PromptArgument is one argument of a prompt. Its value is text.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
}

// PromptPrefix and a prompt's name make the name by which rules know it.
const PromptPrefix = "prompt/"

const noArguments = `{"type":"object","properties":{}}`

func readOnly() map[string]bool { return map[string]bool{"readOnlyHint": true} }

// NewListing makes a listing of the entries of tools/list and resources/list.
// An entry that cannot be called, for want of a name or a URI, is left out.
// Servers repeat their secrets in what they say; redact takes those out of text.
func NewListing(instructions string, tools, resources []json.RawMessage, redact func(string) string) *Listing {
	inProse := redactInProse(redact)
	l := &Listing{ListedAt: time.Now(), Instructions: inProse(instructions)}
	taken := map[string]bool{"": true}
	for _, raw := range tools {
		listed := gjson.GetBytes(raw, "@ugly")
		name := listed.Get("name").Str
		switch why := whyUnusable(listed); {
		case taken[name]:
		case why == nil:
			l.Tools = append(l.Tools, toolDefinition(listed, schema.Redactor{Strict: redact, InProse: inProse, NamesSecret: config.NamesSecret}))
		case l.Omitted == nil:
			l.Omitted = map[string]string{name: redact(why.Error())}
		default:
			l.Omitted[name] = redact(why.Error())
		}
		taken[name] = true
	}
	l.setResources(resources, inProse)
	l.addResourceTools()
	return l
}

// whyUnusable returns why a model must not be offered a tool, or nil.
func whyUnusable(tool gjson.Result) error {
	visibility := tool.Get("_meta.ui.visibility")
	forModels := slices.ContainsFunc(visibility.Array(), func(to gjson.Result) bool { return to.Str == "model" })
	switch {
	case visibility.Type != gjson.Null && !forModels:
		return errors.New("the server offers it only to MCP Apps")
	case tool.Get("execution.taskSupport").Str == "required":
		return errors.New("the server runs it only as a task, and tasks are not supported")
	}
	return client.CheckHeaders([]byte(tool.Raw))
}

func toolDefinition(listed gjson.Result, redactor schema.Redactor) ToolDefinition {
	annotations := listed.Get("annotations")
	redact := redactor.InProse
	tool := ToolDefinition{OriginalName: listed.Get("name").Str, Title: redact(cmp.Or(listed.Get("title").Str, annotations.Get("title").Str))}
	input, note := schema.Input(redactor.Redact(listed.Get("inputSchema").Raw))
	tool.Input = json.RawMessage(input)
	tool.Description = cmp.Or(redact(strings.TrimSpace(listed.Get("description").Str)), tool.Title, tool.OriginalName)
	if note != "" {
		tool.Description += "\n" + note
	}
	if output := listed.Get("outputSchema"); output.IsObject() {
		tool.Output = json.RawMessage(schema.Output(redactor.Redact(output.Raw)))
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

func (l *Listing) setPrompts(prompts []json.RawMessage, redact func(string) string) {
	l.Prompts = nil
	for _, raw := range prompts {
		listed := gjson.ParseBytes(raw)
		p := Prompt{Name: listed.Get("name").Str, Title: redact(listed.Get("title").Str), Description: redact(listed.Get("description").Str)}
		for _, argument := range listed.Get("arguments").ForEach {
			if name := argument.Get("name").Str; name != "" {
				p.Arguments = append(p.Arguments, PromptArgument{name, redact(argument.Get("description").Str), argument.Get("required").Bool()})
			}
		}
		if p.Name != "" {
			l.Prompts = append(l.Prompts, p)
		}
	}
}

// with returns a copy of the listing, after edit has changed its lists.
func (l *Listing) with(edit func(*Listing)) *Listing {
	next := &Listing{
		ListedAt: l.ListedAt, TTL: l.TTL, Instructions: l.Instructions, Omitted: l.Omitted, Prompts: l.Prompts, ResourceLists: l.ResourceLists,
		Tools: slices.DeleteFunc(slices.Clone(l.Tools), func(t ToolDefinition) bool { return t.URI != "" || t.ReadsAnyResource }),
	}
	edit(next)
	next.addResourceTools()
	return next
}

// sameOffer reports whether two listings differ only in their age.
func (l *Listing) sameOffer(other *Listing) bool {
	offer := func(l *Listing) []any {
		return []any{l.TTL, l.Instructions, append([]ToolDefinition{}, l.Tools...), l.Omitted, l.Prompts, l.ResourceLists}
	}
	return other != nil && reflect.DeepEqual(offer(l), offer(other))
}

// Find returns what can be called by that original name, or nil. A nil listing has nothing.
func (l *Listing) Find(name string) *ToolDefinition {
	if l == nil {
		return nil
	}
	l.indexing.Do(l.index)
	return l.byName[name]
}

// Identify returns the identity of one of the server's tools, without its alias. If the
// listing is nil or lacks the tool, only Server and Name are set.
func (l *Listing) Identify(server, name string) names.Tool {
	definition := l.Find(name)
	if definition == nil {
		return names.Tool{Server: server, Name: name}
	}
	t := definition.identity()
	t.Server = server
	t.Siblings = l.siblings
	return t
}

func (d *ToolDefinition) identity() names.Tool {
	t := names.Tool{Name: d.OriginalName, Hints: d.Hints, Schema: d.Input, Resource: d.URI}
	if t.Hints == nil {
		t.Hints = map[string]bool{}
	}
	return t
}

// Names returns the original names of [Listing.Tools].
func (l *Listing) Names() []string {
	var list []string
	for i := 0; l != nil && i < len(l.Tools); i++ {
		list = append(list, l.Tools[i].OriginalName)
	}
	return list
}

// Unlisted returns the names that can be called, and so can stand in a rule, but are not
// among [Listing.Tools]: prompts, and the resources that are not offered as tools.
func (l *Listing) Unlisted() []string {
	if l == nil {
		return nil
	}
	l.indexing.Do(l.index)
	return l.unlisted
}

func (l *Listing) index() {
	l.byName = make(map[string]*ToolDefinition, len(l.Tools))
	for i := range l.Tools {
		l.byName[l.Tools[i].OriginalName] = &l.Tools[i]
	}
	add := func(definition ToolDefinition) {
		if name := definition.OriginalName; l.byName[name] == nil {
			l.byName[name] = &definition
			l.unlisted = append(l.unlisted, name)
		}
	}
	for _, resource := range l.Resources {
		add(resource.tool())
	}
	if l.HasResources {
		add(l.reader())
	}
	for i, p := range l.Prompts {
		add(ToolDefinition{
			OriginalName: PromptPrefix + p.Name, Description: cmp.Or(p.Description, p.Title, p.Name),
			Input: p.schema(), Hints: readOnly(), Prompt: &l.Prompts[i],
		})
	}
	var all []names.Tool
	for _, name := range append(l.Names(), l.unlisted...) {
		all = append(all, l.byName[name].identity())
	}
	l.siblings = names.NewSiblings(all)
}

// schema declares the prompt's arguments as a tool's input schema would.
func (p Prompt) schema() []byte {
	var properties rawjson.Object
	for _, argument := range p.Arguments {
		properties.Set(argument.Name, `{"type":"string"}`)
	}
	return []byte(`{"type":"object","properties":` + properties.String() + "}")
}

// Stale reports whether the listing is old enough to be read again.
func (l *Listing) Stale() bool { return l != nil && time.Since(l.ListedAt) > 7*24*time.Hour }
