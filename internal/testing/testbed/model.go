package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// A Request is what Pi sent to the model.
type Request struct {
	// Context ends when Pi gives up on the request.
	Context context.Context
	Body    gjson.Result // an OpenAI chat completion request
}

// Tools returns the names of the tools on offer.
func (r Request) Tools() []string {
	var names []string
	for _, name := range r.Body.Get("tools.#.function.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

// Texts returns the text of each message with one of the roles: "system",
// "developer", "user", "assistant" or "tool".
func (r Request) Texts(roles ...string) []string {
	var texts []string
	for _, message := range r.Body.Get("messages").Array() {
		if slices.Contains(roles, message.Get("role").Str) {
			text := message.Get("content").Str
			var parts strings.Builder
			for _, part := range message.Get("content.#.text").Array() {
				parts.WriteString(part.Str)
			}
			texts = append(texts, text+parts.String())
		}
	}
	return texts
}

// A Reply is one turn of the model. Each costs 90 input and 10 output tokens.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Status, if set, fails the request with that HTTP status and Text.
	Status int
}

// A ToolCall is a call that the model makes.
type ToolCall struct {
	Name      string
	Arguments any
}

// Say returns a reply that ends the run with text.
func Say(text string) Reply { return Reply{Text: text} }

// Call returns a reply that calls one tool.
func Call(name string, arguments any) Reply { return Reply{Calls: []ToolCall{{name, arguments}}} }

// Script gives the replies in order, and says "done" from then on.
func Script(replies ...Reply) func(Request) Reply {
	var turn atomic.Int64
	return func(Request) Reply {
		if i := int(turn.Add(1)) - 1; i < len(replies) {
			return replies[i]
		}
		return Say("done")
	}
}

// A Model serves scripted chat completions on loopback.
type Model struct {
	URL string

	answer   func(Request) Reply
	mu       sync.Mutex
	requests []Request
}

// Model starts a model and names it in models.json, as the provider "scripted"
// with the ids given, or "m". The answer may be called concurrently.
func (h *Home) Model(answer func(Request) Reply, ids ...string) *Model {
	h.t.Helper()
	m := &Model{answer: answer}
	server := httptest.NewServer(m)
	h.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	if len(ids) == 0 {
		ids = []string{"m"}
	}
	var models []any
	for _, id := range ids {
		// A token costs a thousandth of a dollar, so that totals are easy to check.
		models = append(models, object{"id": id, "cost": object{"input": 1000, "output": 1000, "cacheRead": 0, "cacheWrite": 0}})
	}
	h.Write(".pi/agent/models.json", object{"providers": object{
		"scripted": object{"baseUrl": m.URL, "api": "openai-completions", "apiKey": "x", "models": models},
	}})
	return m
}

type object = map[string]any

// Requests returns what has been asked so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the latest request, which holds the whole conversation.
func (m *Model) Last() Request {
	if requests := m.Requests(); len(requests) > 0 {
		return requests[len(requests)-1]
	}
	return Request{}
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A request cut short gets an answer that nobody reads.
	request := Request{Context: r.Context(), Body: gjson.ParseBytes(body)}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	turn := len(m.requests)
	m.mu.Unlock()

	reply := m.answer(request)
	if reply.Status != 0 {
		http.Error(w, encode(object{"error": object{"message": reply.Text}}), reply.Status)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", encode(reply.chunk(turn)))
}

func (r Reply) chunk(turn int) object {
	delta, finish := object{"role": "assistant", "content": r.Text}, "stop"
	var calls []object
	for i, call := range r.Calls {
		calls = append(calls, object{
			"index": i, "id": fmt.Sprintf("call_%d_%d", turn, i), "type": "function",
			"function": object{"name": call.Name, "arguments": encode(call.Arguments)},
		})
		delta["tool_calls"], finish = calls, "tool_calls"
	}
	return object{
		"id": fmt.Sprint("turn_", turn), "object": "chat.completion.chunk",
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
	}
}

func encode(value any) string {
	if value == nil {
		return "{}"
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
