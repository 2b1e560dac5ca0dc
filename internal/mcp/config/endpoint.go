package config

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/textproto"
	"slices"
	"time"

	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// An Endpoint is all that it takes to connect, secrets included. It is for
// one connection: never print it or keep it.
type Endpoint struct {
	Name string

	// For [Stdio].
	Command string
	Args    []string
	Env     []string // the whole environment; of two equal names the last counts
	Dir     string
	// UntrustedDir says that Dir is in a project that is not trusted, whose files must not choose what runs.
	UntrustedDir bool

	// For the other transports.
	URL    string
	Header textproto.MIMEHeader // with the bearer token, if there is one
	SSE    bool                 // try SSE before streamable HTTP
	OAuth  *OAuth               // nil means never to try

	// Roots are the folders that the server is told to work in. With none, it is
	// not told that there are roots at all.
	Roots []string
	// CAFiles hold certificates to trust beside the system's.
	CAFiles []string
	// ProtocolVersion, if set, is the revision to ask for in initialize.
	ProtocolVersion string
	// Stateless skips initialize, and speaks only the 2026-07-28 revision.
	Stateless bool
	// RequestTimeout is how long a request may go without an answer or
	// progress. Time that the user takes to answer a question does not count.
	// Zero means no limit.
	RequestTimeout time.Duration

	// Redact returns text, such as a server's stderr, without the endpoint's secrets.
	Redact func(text string) string
}

// OAuth says how to sign in. Its zero value means to discover everything.
type OAuth struct {
	ClientID          string
	ClientSecret      string
	ClientName        string // to register under
	ClientMetadataURL string // of a client ID metadata document
	Scope             string // apart by spaces
	RedirectURL       string
	CallbackPort      int
	MetadataURL       string // the authorization server's, instead of discovery
	// ClientCredentials selects the grant that needs no person.
	ClientCredentials bool
	// Resource takes the place of the server's URL as the resource indicator.
	// NoResource leaves that out, for an authorization server that refuses it.
	Resource   string `json:",omitempty"`
	NoResource bool   `json:",omitempty"`
	// Params are added to the authorization URL.
	Params map[string]string
}

// A Shell returns what a command line prints. Its error completes "the command …".
type Shell func(ctx context.Context, line string, ws *workspace.Workspace) (string, error)

// Resolve expands the server's variables, and runs its secret commands in
// shell. Its error is a problem.Problem, or the cause of ctx.
func (s *Server) Resolve(ctx context.Context, shell Shell) (Endpoint, error) {
	r := resolver{server: s, run: func(command string, env ...string) (string, error) {
		ws := s.connection.ws
		folder := ws.Project
		if ws.Foreign() { // A secret does not need the project, whose files must not choose what runs.
			folder = cmp.Or(ws.Env.Home(), ws.Agent)
		}
		ws = ws.At(folder, ws.Approval)
		ws.Env = slices.Concat(ws.Env, env)
		return shell(ctx, command, ws)
	}}
	endpoint := r.endpoint()
	endpoint.Roots = r.roots(endpoint, r.foldersInScripts(endpoint))
	r.checkForeignCode(endpoint)
	switch {
	case ctx.Err() != nil:
		return Endpoint{}, context.Cause(ctx)
	case len(r.errors) > 0:
		return Endpoint{}, r.errors[0]
	}
	s.learned.add(r.secrets)
	endpoint.Redact = r.secrets.redactor()
	return endpoint, nil
}

// URL returns a remote server's URL with its variables expanded. It runs nothing.
func (s *Server) URL() (string, error) {
	r := resolver{server: s}
	if address := r.url(); len(r.errors) == 0 {
		return address, nil
	}
	return "", r.errors[0]
}

// Hash identifies what decides the server's tools: its name, since two names
// for one URL are two accounts; how it is reached; and, for a program, the
// folder that it runs in. The variables in "env" and "headers" count by name,
// so that a new token keeps the cache. It runs nothing.
func (s *Server) Hash() string {
	r := resolver{server: s}
	c := s.connection
	if s.Transport == Stdio {
		c.Command, c.Args = r.commandLine()
		c.Dir = r.dir()
	} else {
		c.URL = r.url()
	}
	definition, _ := json.Marshal([]any{s.Name, s.Transport, s.Stateless, s.ExposeResources, c}) // strings and numbers cannot fail
	sum := sha256.Sum256(definition)
	return hex.EncodeToString(sum[:16])
}
