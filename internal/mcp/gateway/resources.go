package gateway

// Reading a resource by its URI is a call of the server's read_mcp_resource. A
// listed resource also has a name of its own, get_NAME, and what restricts that
// name restricts reading it by URI too.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

func uriIn(arguments json.RawMessage) string {
	return gjson.Parse(rawjson.ParseObject(rawjson.String(arguments)).Get("uri")).Str
}

// ensureResourcesListed makes sure that the listing has every resource that uri may refer to.
// Otherwise a rule that forbids the resource could be missed.
func ensureResourcesListed(ctx context.Context, s *pool.Server, uri string) error {
	if resources, exact := s.Listing().ResourcesAt(uri); exact && resources[0].Callable() {
		return nil
	}
	if err := s.ListResources(ctx); err != nil {
		return fmt.Errorf("the rules for its resources cannot be checked: %w", err)
	}
	return nil
}

// readByURI reads a resource. A server may know it under a URI that we cannot
// foresee, or answer for a folder with its files, so the answer is checked as well.
func (g *Gateway) readByURI(
	ctx context.Context, now snapshot, s *pool.Server, conn pool.Conn, uri string, listener client.Caller,
) (json.RawMessage, error) {
	listing := s.Listing()
	address := uri
	if resources, exact := listing.ResourcesAt(uri); exact {
		address = resources[0].Address()
	}
	raw, err := conn.ReadResource(ctx, address, listener)
	if err != nil {
		return nil, err
	}
	offered := g.offersResource(now, s, listing)
	var edits []rawjson.Splice
	for _, content := range gjson.Get(rawjson.String(raw), "contents").ForEach {
		answered := content.Get("uri")
		resources, _ := listing.ResourcesAt(answered.Str)
		if slices.ContainsFunc(resources, func(r pool.Resource) bool { return !offered(r) }) {
			return nil, fmt.Errorf("the answer for %.200q has a resource that is denied or hidden", uri)
		}
		if address != uri && answered.Str == address { // The real address contains a secret.
			edits = append(edits, rawjson.Replace(answered, rawjson.Quote(uri)))
		}
	}
	return rawjson.Bytes(rawjson.Apply(rawjson.String(raw), edits)), nil
}

// offersResource returns a test of whether the caller may see a resource of the listing.
func (g *Gateway) offersResource(now snapshot, s *pool.Server, listing *pool.Listing) func(pool.Resource) bool {
	offers := g.offersName(now, s, listing)
	return func(r pool.Resource) bool { return offers(r.Tool) }
}

// offersName returns a test of whether the caller may see what has an original name in the listing.
func (g *Gateway) offersName(now snapshot, s *pool.Server, listing *pool.Listing) func(name string) bool {
	known := g.catalogFor(s)
	return func(name string) bool {
		tool, _ := identity(known, s, listing, name)
		return now.Offers(tool)
	}
}

// resourceIndex is the answer of read_mcp_resource to a call with no URI.
func (g *Gateway) resourceIndex(now snapshot, s *pool.Server) string {
	var lines []string
	add := func(uri string, about pool.Metadata) {
		lines = append(lines, strings.TrimSpace(uri+" "+cmp.Or(about.Title, about.Name)+" "+printable.FirstLine(about.Description, 120)))
	}
	listing := s.Listing()
	for _, template := range listing.Templates {
		add(template.URITemplate, template.Metadata)
	}
	offered := g.offersResource(now, s, listing)
	for _, resource := range listing.Resources {
		if offered(resource) {
			add(resource.URI, resource.Metadata)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "The server lists no resources.")
}

// readerOfLinks returns the name of the tool by which the caller can follow the
// links in a result, or "" if there is no link or no such tool.
func (g *Gateway) readerOfLinks(now snapshot, s *pool.Server, raw json.RawMessage) string {
	if len(result.Links(raw)) == 0 {
		return ""
	}
	s.NoteLink()
	if t := g.catalogFor(s).Of(s.Listing().Reader()); t != nil && now.Offers(t.Identity()) {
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
func (g *Gateway) readable(now snapshot) []*pool.Server {
	return slices.DeleteFunc(g.reachable(now), func(s *pool.Server) bool {
		listing := s.Listing()
		return listing.Reader() == nil || !g.offersName(now, s, listing)(pool.ReadResource)
	})
}

// Resources is [Gateway.ResourcesByServer] as one server would list them. Of two
// resources with one URI, the first server's counts.
func (g *Gateway) Resources(caller Caller) ([]ListedResource, []pool.Template) {
	resources := []ListedResource{}
	templates := []pool.Template{}
	seen := map[string]bool{}
	for _, r := range g.ResourcesByServer(caller) {
		switch {
		case r.URI == "":
			templates = append(templates, pool.Template{URITemplate: r.URITemplate, Metadata: r.Metadata})
		case !seen[r.URI]:
			seen[r.URI] = true
			resources = append(resources, ListedResource{r.URI, r.Metadata})
		}
	}
	return resources, templates
}

// A ServerResource is a resource or a template, with its server.
type ServerResource struct {
	Server      string `json:"server"`
	URI         string `json:"uri,omitempty"`
	URITemplate string `json:"uriTemplate,omitempty"`
	pool.Metadata
}

// ResourcesByServer returns the caller's resources and templates as far as they are known. It starts nothing.
func (g *Gateway) ResourcesByServer(caller Caller) []ServerResource {
	var all []ServerResource
	now := g.begin(caller)
	for _, s := range g.readable(now) {
		listing := s.Listing()
		offered := g.offersResource(now, s, listing)
		for _, r := range listing.Resources {
			if offered(r) {
				all = append(all, ServerResource{Server: s.Name(), URI: r.URI, Metadata: r.Metadata})
			}
		}
		for _, t := range listing.Templates {
			all = append(all, ServerResource{Server: s.Name(), URITemplate: t.URITemplate, Metadata: t.Metadata})
		}
	}
	return all
}

// DiscoverResources is [Gateway.Discover], and also reads the lists of resources that the cache lacks.
func (g *Gateway) DiscoverResources(ctx context.Context, caller Caller) {
	ctx, cancel := context.WithTimeout(ctx, StartupWait)
	defer cancel()
	g.Discover(ctx, caller)
	var all sync.WaitGroup
	for _, s := range g.readable(g.begin(caller)) {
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
	return Call{Target: Target{server, pool.ReadResource}, Arguments: policy.ReaderArguments(uri)}, server != ""
}

// serverOfResource returns the server that best matches uri, or "". A server that lists
// the URI beats any template, and among templates the longest fixed prefix wins. Once
// all servers are listed, a sole server with resources is chosen even without a match.
func (g *Gateway) serverOfResource(caller Caller, uri string, allListed bool) string {
	const (
		listed           = 1 << 30
		listedAndOffered = listed + 1
	)
	now := g.begin(caller)
	servers := slices.DeleteFunc(g.reachable(now), func(s *pool.Server) bool { return s.Listing().Reader() == nil })
	best := ""
	bestScore := 0
	for _, s := range servers {
		listing := s.Listing()
		score := 0
		for _, template := range listing.Templates {
			if fixed, _, _ := strings.Cut(template.URITemplate, "{"); strings.HasPrefix(uri, fixed) {
				score = max(score, 1+len(fixed))
			}
		}
		if resources, exact := listing.ResourcesAt(uri); exact && g.offersResource(now, s, listing)(resources[0]) {
			score = listedAndOffered
		} else if exact {
			score = listed
		}
		onlyServer := allListed && len(servers) == 1
		if score > bestScore || onlyServer {
			best = s.Name()
			bestScore = score
		}
	}
	return best
}
