package gateway

// Reading a resource by its URI is a call of the server's read_mcp_resource. A
// listed resource also has a name of its own, get_NAME, and what restricts that
// name restricts reading it by URI too.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func readArguments(uri string) json.RawMessage {
	return rawjson.Object{}.With("uri", rawjson.Quote(uri)).Bytes()
}

func uriIn(arguments json.RawMessage) string {
	return gjson.Parse(rawjson.ParseObject(rawjson.String(arguments)).Get("uri")).Str
}

// knowResourcesAt makes sure that the listing has any resource that uri may stand
// for. Without that, there is no telling whether a rule forbids it.
func knowResourcesAt(ctx context.Context, s *pool.Server, uri string) error {
	if resources, exact := s.Listing().ResourcesAt(uri); exact && resources[0].Callable() {
		return nil
	}
	if err := s.ListResources(ctx); err != nil {
		return fmt.Errorf("the rules for its resources cannot be checked: %w", err)
	}
	return nil
}

// A restrictedResource is another name for what a call reads by URI, which is denied or asked about.
type restrictedResource struct {
	request  authz.Call
	decision mcpperm.Decision
}

// restrictedResources returns the restricted resources that a call would read by
// URI, the denied ones first. An ask that holds for any tool of the server does
// not count: the decision on read_mcp_resource has taken its place.
func (g *Gateway) restrictedResources(caller Caller, request authz.Call) (restricted []restrictedResource) {
	s := g.pool.Server(request.Tool.Server)
	if request.Tool.Name != pool.ReadResource || s == nil || s.Listing().Reader() == nil {
		return nil
	}
	listing, uri := s.Listing(), uriIn(request.Arguments)
	for _, other := range pool.Respellings(uri) { // A condition on "uri" holds for every spelling.
		respelled := request
		respelled.Arguments = readArguments(other)
		d := g.authorizer.Decide(caller.Caller, respelled)
		switch d.Action {
		case mcpperm.Deny:
			return []restrictedResource{{respelled, d}}
		case mcpperm.Ask:
			restricted = append(restricted, restrictedResource{respelled, d})
		}
	}
	resources, _ := listing.ResourcesAt(uri)
	for _, resource := range resources {
		own := authz.Call{Tool: g.identity(s, listing, resource.Tool), Arguments: []byte("{}"), Description: "Read the resource " + resource.URI}
		d := g.authorizer.Decide(caller.Caller, own)
		if d.Action == mcpperm.Deny {
			return []restrictedResource{{own, d}}
		}
		anyTool := authz.Call{Tool: names.Tool{Server: s.Name(), Name: names.AnyName, Hints: own.Tool.Hints}, Arguments: own.Arguments}
		if d.Action == mcpperm.Ask && (!sameGrounds(d, g.authorizer.Decide(caller.Caller, anyTool)) ||
			g.Config().WhyAsk(s.Name(), resource.Tool, own.Tool.Hints) != "") {
			restricted = append(restricted, restrictedResource{own, d})
		}
	}
	return restricted
}

func sameGrounds(a, b mcpperm.Decision) bool {
	return a.Action == b.Action && a.By == b.By && reflect.DeepEqual(a.Rule, b.Rule) && slices.Equal(a.Beaten, b.Beaten)
}

// readByURI reads a resource. A server may know it under a URI that we cannot
// foresee, or answer for a folder with its files, so the answer is checked as well.
func (g *Gateway) readByURI(ctx context.Context, caller Caller, s *pool.Server, conn pool.Conn, uri string, listener client.Caller) (json.RawMessage, error) {
	listing, address := s.Listing(), uri
	if resources, exact := listing.ResourcesAt(uri); exact {
		address = resources[0].Address()
	}
	raw, err := conn.ReadResource(ctx, address, listener)
	if err != nil {
		return nil, err
	}
	offered := g.offersResource(caller, s, listing)
	var edits []rawjson.Splice
	for _, content := range gjson.Get(rawjson.String(raw), "contents").ForEach {
		answered := content.Get("uri")
		if resources, _ := listing.ResourcesAt(answered.Str); slices.ContainsFunc(resources, func(r pool.Resource) bool { return !offered(r) }) {
			return nil, fmt.Errorf("the answer for %.200q has a resource that is denied or hidden", uri)
		}
		if address != uri && answered.Str == address { // It has a secret.
			edits = append(edits, rawjson.Replace(answered, rawjson.Quote(uri)))
		}
	}
	return rawjson.Bytes(rawjson.Apply(rawjson.String(raw), edits)), nil
}

// offersResource returns a test of whether the caller may see a resource of the listing.
func (g *Gateway) offersResource(caller Caller, s *pool.Server, listing *pool.Listing) func(pool.Resource) bool {
	offers := g.offersName(caller, s, listing)
	return func(r pool.Resource) bool { return offers(r.Tool) }
}

// offersName returns a test of whether the caller may see what has an original name in the listing.
func (g *Gateway) offersName(caller Caller, s *pool.Server, listing *pool.Listing) func(name string) bool {
	view, known := g.authorizer.View(caller.Caller), g.catalogFor(s)
	return func(name string) bool {
		tool := listing.Identify(s.Name(), name)
		if t := known.Of(listing.Find(name)); t != nil {
			tool.Alias = t.Name
		}
		return !s.Definition().Hides(tool) && view.Offers(tool)
	}
}

// resourceIndex is the answer of read_mcp_resource to a call with no URI.
func (g *Gateway) resourceIndex(caller Caller, s *pool.Server) string {
	var lines []string
	add := func(uri string, about pool.Metadata) {
		lines = append(lines, strings.TrimSpace(uri+" "+cmp.Or(about.Title, about.Name)+" "+printable.FirstLine(about.Description, 120)))
	}
	listing := s.Listing()
	for _, template := range listing.Templates {
		add(template.URITemplate, template.Metadata)
	}
	offered := g.offersResource(caller, s, listing)
	for _, resource := range listing.Resources {
		if offered(resource) {
			add(resource.URI, resource.Metadata)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "The server lists no resources.")
}

// readerOfLinks returns the name of the tool by which the caller can follow the
// links in a result, or "" if there is no link or no such tool.
func (g *Gateway) readerOfLinks(caller Caller, s *pool.Server, raw json.RawMessage) string {
	if len(result.Links(raw)) == 0 {
		return ""
	}
	s.NoteLink()
	if t := g.Lookup(caller, Target{s.Name(), pool.ReadResource}); t != nil && t.ReadsAnyResource {
		return t.Name
	}
	return ""
}

// A ListedResource is a resource as resources/list has it.
type ListedResource struct {
	URI string `json:"uri"`
	pool.Metadata
}

// readable returns the servers whose resources the caller may read, as far as that is known.
func (g *Gateway) readable(caller Caller) []*pool.Server {
	return slices.DeleteFunc(g.reachable(caller), func(s *pool.Server) bool {
		listing := s.Listing()
		return listing.Reader() == nil || !g.offersName(caller, s, listing)(pool.ReadResource)
	})
}

// Resources returns the caller's resources and templates as far as they are known.
// Of two with one URI, the first server's counts. It starts nothing.
func (g *Gateway) Resources(caller Caller) ([]ListedResource, []pool.Template) {
	resources, templates, seen := []ListedResource{}, []pool.Template{}, map[string]bool{}
	for _, s := range g.readable(caller) {
		listing := s.Listing()
		offered := g.offersResource(caller, s, listing)
		for _, r := range listing.Resources {
			if !seen[r.URI] && offered(r) {
				resources, seen[r.URI] = append(resources, ListedResource{r.URI, r.Metadata}), true
			}
		}
		templates = append(templates, listing.Templates...)
	}
	return resources, templates
}

// DiscoverResources is [Gateway.Discover], and also reads the lists of resources that the cache lacks.
func (g *Gateway) DiscoverResources(ctx context.Context, caller Caller) {
	ctx, cancel := context.WithTimeout(ctx, StartupWait)
	defer cancel()
	g.Discover(ctx, caller)
	var all sync.WaitGroup
	for _, s := range g.readable(caller) {
		if s.Listing().Partial {
			all.Go(func() { _ = s.ListResources(ctx) }) // It goes on in the background, and a failure is reported.
		}
	}
	all.Wait()
}

// ResolveResource returns the call that reads a URI, or that a template stands for.
// Its server is the one that has linked to it, if linkedBy names one, or else the
// one that lists it, or has the template that fits it best, or is the only one with
// resources. A URI is never tried on one server after another.
func (g *Gateway) ResolveResource(ctx context.Context, caller Caller, uri, linkedBy string) (Call, bool) {
	server := linkedBy
	if s := g.pool.Server(server); s == nil || s.Listing().Reader() == nil {
		server = g.serverOfResource(caller, uri, false)
	}
	if server == "" {
		g.DiscoverResources(ctx, caller)
		server = g.serverOfResource(caller, uri, true)
	}
	return Call{Target: Target{server, pool.ReadResource}, Arguments: readArguments(uri)}, server != ""
}

func (g *Gateway) serverOfResource(caller Caller, uri string, allListed bool) string {
	const listed, listedAndOffered = 1 << 30, 1<<30 + 1
	servers := slices.DeleteFunc(g.reachable(caller), func(s *pool.Server) bool { return s.Listing().Reader() == nil })
	best, bestScore := "", 0
	for _, s := range servers {
		listing, score := s.Listing(), 0
		for _, template := range listing.Templates {
			if fixed, _, _ := strings.Cut(template.URITemplate, "{"); strings.HasPrefix(uri, fixed) {
				score = max(score, 1+len(fixed))
			}
		}
		if resources, exact := listing.ResourcesAt(uri); exact && g.offersResource(caller, s, listing)(resources[0]) {
			score = listedAndOffered
		} else if exact {
			score = listed
		}
		if score > bestScore || allListed && len(servers) == 1 {
			best, bestScore = s.Name(), score
		}
	}
	return best
}
