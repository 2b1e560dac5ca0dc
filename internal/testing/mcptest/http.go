package mcptest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

// A Remote is the server on a loopback port, inside the test's own process.
// So do not call its "crash" tool; Close is its way of crashing.
type Remote struct {
	URL string

	server    *server
	listener  *httptest.Server
	authority *authority
	life      context.Context
	end       context.CancelFunc
	sessions  sync.Map // of *exchange, by id
	running   sync.WaitGroup
}

// Listen starts the server, and panics if the flags are wrong.
func Listen(flags ...string) *Remote {
	s, err := newServer(flags)
	if err != nil {
		panic(err)
	}
	r := &Remote{server: s, authority: newAuthority(s)}
	r.life, r.end = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	if s.sse {
		mux.HandleFunc("GET /mcp", r.authority.guard(r.openSSE))
		mux.HandleFunc("POST /messages", r.authority.guard(r.postSSE))
	} else {
		mux.HandleFunc("/mcp", r.authority.guard(r.serveStreamable))
	}
	if s.oauth {
		r.authority.route(mux)
	}
	r.listener = httptest.NewServer(mux)
	r.URL = r.listener.URL + "/mcp"
	return r
}

// Close stops the server, and returns when it will log nothing more.
func (r *Remote) Close() {
	r.end()
	r.listener.Close()
	r.running.Wait()
}

// ForgetSessions does what a restart would.
func (r *Remote) ForgetSessions() { r.sessions.Clear() }

// ExpireTokens has every access token so far refused.
func (r *Remote) ExpireTokens() { r.authority.accessTokens.Clear() }

// An exchange is a session's transport. An answer, and the progress before it,
// go to the POST that asked; all else waits for a GET.
type exchange struct {
	life    context.Context
	in      chan []byte
	unasked chan jsonrpc.Message
	posts   sync.Map // of chan jsonrpc.Message, by "id N" and "token N"
}

const backlog = 1024

func (r *Remote) newExchange(id string) *exchange {
	e := &exchange{life: r.life, in: make(chan []byte, backlog), unasked: make(chan jsonrpc.Message, backlog)}
	r.sessions.Store(id, e)
	r.running.Go(func() { _ = r.server.connect(e).Run(r.life) }) // Receive never fails.
	return e
}

func (e *exchange) Receive() ([]byte, error) {
	select {
	case text := <-e.in:
		return text, nil
	case <-e.life.Done():
		return nil, io.EOF
	}
}

func (e *exchange) Send(ctx context.Context, m jsonrpc.Message) error {
	key := "id " + string(m.ID)
	if m.Method != "" {
		key = "token " + gjson.GetBytes(m.Body, "progressToken").Raw
	}
	found, _ := e.posts.Load(key)
	out, ok := found.(chan jsonrpc.Message)
	if !ok {
		out = e.unasked
	}
	select {
	case out <- m:
	case <-ctx.Done():
	}
	return nil
}

func (r *Remote) exchange(id string) *exchange {
	found, _ := r.sessions.Load(id)
	e, _ := found.(*exchange)
	return e
}

func (r *Remote) serveStreamable(w http.ResponseWriter, request *http.Request) {
	text, _ := io.ReadAll(request.Body)
	id := request.Header.Get("Mcp-Session-Id")
	e := r.exchange(id)
	switch {
	case r.server.stateless:
		e = r.newExchange("")
	case gjson.GetBytes(text, "method").Str == "initialize":
		id = rand.Text()
		e = r.newExchange(id)
		w.Header().Set("Mcp-Session-Id", id)
	case e == nil:
		http.NotFound(w, request)
		return
	}
	switch request.Method {
	case http.MethodGet:
		r.stream(w, request, "", e.unasked, false)
	case http.MethodDelete:
		r.server.logf("end of session")
		r.sessions.Delete(id)
	default:
		r.post(w, request, e, text)
	}
}

func (r *Remote) post(w http.ResponseWriter, request *http.Request, e *exchange, text []byte) {
	m := gjson.ParseBytes(text)
	if !m.Get("method").Exists() || !m.Get("id").Exists() {
		e.in <- text
		w.WriteHeader(http.StatusAccepted)
		return
	}
	out, keys := make(chan jsonrpc.Message, backlog), []string{"id " + m.Get("id").Raw}
	if token := m.Get("params._meta.progressToken"); token.Exists() && !r.server.json {
		keys = append(keys, "token "+token.Raw)
	}
	for _, key := range keys {
		e.posts.Store(key, out)
		defer e.posts.Delete(key)
	}
	e.in <- text
	if !r.server.json {
		r.stream(w, request, "", out, true)
	} else if answer, ok := r.next(request, out); ok {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer.Append(nil))
	}
}

func (r *Remote) next(request *http.Request, out <-chan jsonrpc.Message) (m jsonrpc.Message, ok bool) {
	select {
	case m, ok = <-out:
	case <-request.Context().Done():
	case <-r.life.Done():
	}
	return m, ok
}

func (r *Remote) stream(w http.ResponseWriter, request *http.Request, opening string, out <-chan jsonrpc.Message, untilAnswer bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, ": hello\n\n", opening)
	for {
		_ = http.NewResponseController(w).Flush()
		m, ok := r.next(request, out)
		if !ok {
			return
		}
		if fmt.Fprintf(w, "event: message\r\ndata: %s\r\n\r\n", m.Append(nil)); untilAnswer && m.Method == "" {
			return
		}
	}
}

func (r *Remote) openSSE(w http.ResponseWriter, request *http.Request) {
	id := rand.Text()
	r.stream(w, request, "event: endpoint\ndata: /messages?session="+id+"\n\n", r.newExchange(id).unasked, false)
}

func (r *Remote) postSSE(w http.ResponseWriter, request *http.Request) {
	e := r.exchange(request.URL.Query().Get("session"))
	if e == nil {
		http.NotFound(w, request)
		return
	}
	text, _ := io.ReadAll(request.Body)
	e.in <- text
	w.WriteHeader(http.StatusAccepted)
}
