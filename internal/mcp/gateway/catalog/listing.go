package catalog

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/schema"
)

// A Listing is what one server offers. It is not modified once made.
type Listing struct {
	ListedAt     time.Time `json:"listedAt"`
	Instructions string    `json:"instructions,omitempty"`
	Offers       []Offer   `json:"offers"`
}

// An Offer is one of a server's tools, or one of its resources as a tool.
type Offer struct {
	// Own is the server's name for a tool, or get_<name> for a resource. It is
	// unique in its listing, and permission is decided on it.
	Own         string          `json:"name"`
	URI         string          `json:"uri,omitempty"` // of a resource, less any secret
	Redacted    bool            `json:"redacted,omitempty"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description"`
	Input       json.RawMessage `json:"inputSchema"`
	Output      json.RawMessage `json:"outputSchema,omitempty"`
	Hints       map[string]bool `json:"annotations,omitempty"`

	secretURI string
}

// Callable is false for a resource from the cache whose URI has lost a secret.
func (o *Offer) Callable() bool { return !o.Redacted || o.secretURI != "" }

// Address returns the URI to read a resource by.
func (o *Offer) Address() string { return cmp.Or(o.secretURI, o.URI) }

// NewListing makes a listing of the entries of tools/list and resources/list.
// An entry that cannot be called, for want of a name or a URI, is left out.
// Servers repeat their secrets in what they say; redact takes those out of text.
func NewListing(instructions string, tools, resources []json.RawMessage, redact func(string) string) *Listing {
	listing := &Listing{ListedAt: time.Now(), Instructions: redact(instructions)}
	taken := map[string]bool{"": true}
	for _, raw := range tools {
		if offer := toolOffer(gjson.Parse(schema.Redact(gjson.GetBytes(raw, "@ugly").Raw, redact))); !taken[offer.Own] {
			taken[offer.Own] = true
			listing.Offers = append(listing.Offers, offer)
		}
	}
	listing.Offers = append(listing.Offers, resourceOffers(resources, taken, redact)...)
	return listing
}

func toolOffer(tool gjson.Result) Offer {
	annotations := tool.Get("annotations")
	offer := Offer{Own: tool.Get("name").Str, Title: cmp.Or(tool.Get("title").Str, annotations.Get("title").Str)}
	input, note := schema.Input(tool.Get("inputSchema").Raw)
	offer.Input = json.RawMessage(input)
	offer.Description = cmp.Or(strings.TrimSpace(tool.Get("description").Str), offer.Title, offer.Own)
	if note != "" {
		offer.Description += "\n" + note
	}
	if output := tool.Get("outputSchema"); output.IsObject() {
		offer.Output = json.RawMessage(output.Raw)
	}
	for _, hint := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
		if value := annotations.Get(hint); value.IsBool() {
			if offer.Hints == nil {
				offer.Hints = map[string]bool{}
			}
			offer.Hints[hint] = value.Bool()
		}
	}
	return offer
}

// resourceOffers tells apart, by their URIs, resources whose names come out
// the same as one another's or as a tool's.
func resourceOffers(resources []json.RawMessage, tools map[string]bool, redact func(string) string) []Offer {
	var offers []Offer
	seen, uses := map[string]bool{"": true}, map[string]int{}
	for _, raw := range resources {
		offer := resourceOffer(gjson.ParseBytes(raw), redact)
		// A ui:// resource is the page of an MCP App, which is not for a model.
		if !seen[offer.URI] && !strings.HasPrefix(offer.URI, "ui://") {
			seen[offer.URI] = true
			uses[offer.Own]++
			offers = append(offers, offer)
		}
	}
	for i, offer := range offers {
		if tools[offer.Own] || uses[offer.Own] > 1 {
			offers[i].Own += suffix(offer.URI)
		}
	}
	return offers
}

func resourceOffer(resource gjson.Result, redact func(string) string) Offer {
	text := func(key string) string { return redact(resource.Get(key).Str) }
	uri, name, title := text("uri"), text("name"), text("title")
	offer := Offer{
		Own:         resourceToolName(name),
		URI:         uri,
		Title:       title,
		Description: strings.TrimSpace("Read the resource " + cmp.Or(title, name, uri) + ". " + text("description")),
		Input:       json.RawMessage(`{"type":"object","properties":{}}`),
		Hints:       map[string]bool{"readOnlyHint": true},
	}
	if whole := resource.Get("uri").Str; whole != uri {
		offer.Redacted, offer.secretURI = true, whole
	}
	return offer
}

// Find returns the offer with the given own name, or nil. A nil listing has none.
func (l *Listing) Find(own string) *Offer {
	for i := 0; l != nil && i < len(l.Offers); i++ {
		if l.Offers[i].Own == own {
			return &l.Offers[i]
		}
	}
	return nil
}

// Stale reports whether the listing is old enough to be read again.
func (l *Listing) Stale() bool { return l != nil && time.Since(l.ListedAt) > 7*24*time.Hour }
