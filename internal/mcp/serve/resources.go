package serve

// Resources keep their URIs, so that a link in a result can be followed as it
// stands. Prompts get their server's prefix, as tools do.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const methodUpdated = "notifications/resources/updated"

// maxLinks is how many links are remembered before all are forgotten.
const maxLinks = 10_000

func (s *session) noteLinks(server string, raw json.RawMessage) {
	uris := result.Links(raw)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.links) > maxLinks {
		clear(s.links)
	}
	for _, uri := range uris {
		s.links[strings.Clone(uri)] = server // The URI would keep the whole result in memory.
	}
}

// readCall returns the call that reads a resource from the server that it belongs to.
func (s *session) readCall(ctx context.Context, r *request, uri string) (gateway.Call, error) {
	if uri == "" {
		return gateway.Call{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, `%s needs a "uri"`, r.Method)
	}
	s.mu.Lock()
	linkedBy := s.links[uri]
	s.mu.Unlock()
	call, ok := s.gateway.ResolveResource(ctx, r.caller, uri, linkedBy)
	if ok {
		return call, nil
	}
	code := int64(codeResourceNotFound)
	if r.stateless {
		code = jsonrpc.CodeInvalidParams
	}
	return call, &jsonrpc.Error{
		Code:    code,
		Message: fmt.Sprintf("there is no resource %.200q", uri),
		Data:    rawjson.Object{}.With("uri", rawjson.Quote(uri)).Bytes(),
	}
}

func (s *session) readResource(ctx context.Context, r *request) (json.RawMessage, error) {
	call, err := s.readCall(ctx, r, r.text("uri"))
	if err != nil {
		return nil, err
	}
	answer, err := s.call(ctx, r, call)
	return answer.Original, err
}

func (s *session) watch(ctx context.Context, r *request, uri string, updated func()) (stop func(), err error) {
	call, err := s.readCall(ctx, r, uri)
	if err != nil {
		return nil, err
	}
	stop, err = s.gateway.Subscribe(ctx, r.caller, call, updated)
	s.explainRefusal(err)
	return stop, err
}

func (s *session) subscribe(ctx context.Context, r *request) (json.RawMessage, error) {
	uri := r.text("uri")
	stop, err := s.watch(ctx, r, uri, func() { s.notify(methodUpdated, rawjson.Object{}.With("uri", rawjson.Quote(uri))) })
	if err != nil {
		return nil, err
	}
	s.replaceSubscription(uri, stop)
	return []byte(emptyResult), nil
}

func (s *session) unsubscribe(_ context.Context, r *request) (json.RawMessage, error) {
	s.replaceSubscription(r.text("uri"), nil)
	return []byte(emptyResult), nil
}

// replaceSubscription ends the subscription to a URI, and keeps stop, unless it is nil, for the new one.
func (s *session) replaceSubscription(uri string, stop func()) {
	s.mu.Lock()
	stopOld := s.subscriptions[uri]
	delete(s.subscriptions, uri)
	if stop != nil {
		s.subscriptions[uri] = stop
	}
	s.mu.Unlock()
	if stopOld != nil {
		stopOld()
	}
}

func (s *session) findPrompt(ctx context.Context, r *request, name string) (gateway.Prompt, error) {
	p, ok := s.gateway.FindPrompt(ctx, r.caller, func(p gateway.Prompt) bool { return p.Alias == name })
	if !ok {
		return p, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "there is no prompt %.200q", name)
	}
	return p, nil
}

func (s *session) getPrompt(ctx context.Context, r *request) (json.RawMessage, error) {
	p, err := s.findPrompt(ctx, r, r.text("name"))
	if err != nil {
		return nil, err
	}
	call := gateway.Call{Target: p.Target}
	if arguments := r.params.Get("arguments"); rawjson.IsObject(arguments) {
		call.Arguments = []byte(arguments)
	} else if arguments != "" && arguments != "null" {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, `"arguments" must be a JSON object`)
	}
	answer, err := s.call(ctx, r, call)
	return answer.Original, err
}

// complete passes on a request for the values of a prompt's or a template's argument.
func (s *session) complete(ctx context.Context, r *request) (json.RawMessage, error) {
	given := gjson.Parse(r.params.Get("ref"))
	var target gateway.Target
	var ref string
	if given.Get("type").Str == "ref/prompt" {
		p, err := s.findPrompt(ctx, r, given.Get("name").Str)
		if err != nil {
			return nil, err
		}
		target = p.Target
		ref = p.Reference()
	} else {
		call, err := s.readCall(ctx, r, given.Get("uri").Str)
		if err != nil {
			return nil, err
		}
		target = call.Target
		ref = `{"type":"ref/resource","uri":` + given.Get("uri").Raw + `}`
	}
	params := slices.DeleteFunc(r.params, func(m rawjson.Member) bool { return m.Key != "argument" && m.Key != "context" })
	return s.gateway.Complete(ctx, r.caller, target, params.With("ref", ref))
}
