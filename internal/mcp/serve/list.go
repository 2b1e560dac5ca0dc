package serve

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// directWait is how long after the start a listing waits for direct tools that are not
// cached. Some clients list only once.
const directWait = 2 * time.Second

// pollInterval is how often mcp.json is looked at while the client is silent.
const pollInterval = time.Second

// The lists, each by its member in a result.
const (
	toolList     = "tools"
	resourceList = "resources"
	templateList = "resourceTemplates"
	promptList   = "prompts"
)

// A definition is an entry of tools/list. It has no outputSchema, since clients
// reject a whole list for one that they cannot compile.
type definition struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations map[string]bool `json:"annotations,omitempty"`
}

func (s *session) listTools(ctx context.Context, r *request) (json.RawMessage, error) {
	s.gateway.AwaitDirect(ctx, r.caller, directWait)
	return s.deliverList(toolList), nil
}

func (s *session) listResources(ctx context.Context, r *request) (json.RawMessage, error) {
	s.gateway.DiscoverResources(ctx, r.caller)
	return s.deliverList(resourceList), nil
}

func (s *session) listTemplates(ctx context.Context, r *request) (json.RawMessage, error) {
	s.gateway.Discover(ctx, r.caller)
	return s.deliverList(templateList), nil
}

func (s *session) listPrompts(ctx context.Context, r *request) (json.RawMessage, error) {
	s.gateway.Discover(ctx, r.caller)
	return s.deliverList(promptList), nil
}

// deliverList returns a list, and remembers what the client was given.
func (s *session) deliverList(kind string) json.RawMessage {
	s.listing.Lock()
	defer s.listing.Unlock()
	list := s.current(kind)
	s.given[kind] = crc32.ChecksumIEEE(list)
	return list
}

// current returns the result for a list as it is now. It starts nothing.
func (s *session) current(kind string) json.RawMessage {
	var items any
	switch kind {
	case toolList:
		items = s.tools()
	case resourceList:
		items, _ = s.gateway.Resources(s.anonymous)
	case templateList:
		_, items = s.gateway.Resources(s.anonymous)
	case promptList:
		prompts := []any{}
		for _, p := range s.gateway.Prompts(s.anonymous) {
			listed := *p.Prompt
			listed.Name = p.Alias
			prompts = append(prompts, listed)
		}
		items = prompts
	}
	list, _ := jsonrpc.Marshal(object{kind: items}) // The schemas are valid JSON.
	return list
}

func (s *session) tools() (tools []definition) {
	for _, t := range s.gateway.Tools(s.anonymous) {
		if t.Direct {
			tools = append(tools, definition{t.Name, t.Title, t.Description, t.Input, t.Hints})
		}
	}
	return append(tools,
		definition{
			Name: names.SearchTool, Description: s.gateway.SearchDescription(s.anonymous),
			InputSchema: []byte(gateway.SearchSchema), Annotations: map[string]bool{"readOnlyHint": true},
		},
		definition{Name: names.CallTool, Description: gateway.CallDescription, InputSchema: []byte(gateway.CallSchema)},
	)
}

// followChanges tells the client whenever a list that it was given goes out of date.
func (s *session) followChanges() {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	changed := s.gateway.Changed()
	for {
		select {
		case <-poll.C:
			s.gateway.Reload()
		case <-changed:
			changed = s.gateway.Changed()
			for _, feature := range s.outdated() {
				s.announce(feature)
			}
		case <-s.life.Done():
			return
		}
	}
}

// outdated returns the features whose lists have changed since the client was given them.
func (s *session) outdated() (features []string) {
	s.listing.Lock()
	defer s.listing.Unlock()
	for kind, sum := range s.given {
		if crc32.ChecksumIEEE(s.current(kind)) == sum {
			continue
		}
		delete(s.given, kind)
		if kind == templateList {
			kind = resourceList
		}
		features = names.AppendNew(features, kind)
	}
	return features
}

// A listener is an open subscriptions/listen, on which a stateless client hears of changes.
type listener struct {
	meta     rawjson.Object // of each notification
	features []string
}

func (s *session) announce(feature string) {
	method := "notifications/" + feature + "/list_changed"
	s.mu.Lock()
	listeners := slices.Collect(maps.Keys(s.listeners))
	s.mu.Unlock()
	for _, l := range listeners {
		if slices.Contains(l.features, feature) {
			s.notify(method, l.meta)
		}
	}
	if s.initialized.Load() != nil || !s.heardStateless.Load() {
		s.notify(method, nil)
	}
}

// listen serves subscriptions/listen until the client cancels it. Its first notification
// says which subscriptions were accepted.
func (s *session) listen(ctx context.Context, r *request) (json.RawMessage, error) {
	wanted := gjson.Parse(r.params.Get("notifications"))
	l := &listener{meta: rawjson.Object{}.With("_meta", rawjson.Object{}.With(metaPrefix+"subscriptionId", string(r.ID())).String())}
	var agreed rawjson.Object
	for _, feature := range []string{toolList, resourceList, promptList} {
		if key := feature + "ListChanged"; wanted.Get(key).Bool() {
			l.features = append(l.features, feature)
			agreed = agreed.With(key, "true")
		}
	}
	var uris []string
	var acknowledged atomic.Bool
	for _, uri := range wanted.Get("resourceSubscriptions").Array() {
		stop, err := s.watch(ctx, r, uri.Str, func() {
			if acknowledged.Load() {
				s.notify(methodUpdated, l.meta.With("uri", uri.Raw))
			}
		})
		if err == nil {
			defer stop()
			uris = append(uris, uri.Raw)
		}
	}
	if len(uris) > 0 {
		agreed = agreed.With("resourceSubscriptions", rawjson.Array(uris))
	}
	s.notify("notifications/subscriptions/acknowledged", l.meta.With("notifications", agreed.String()))
	acknowledged.Store(true)

	s.mu.Lock()
	s.listeners[l] = true
	s.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-s.inputEnded:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, l)
	return l.meta.Bytes(), nil
}
