package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Transport is how a server is reached.
type Transport string

// The transports. A client falls back from HTTP to SSE.
const (
	Stdio Transport = "stdio"
	HTTP  Transport = "http"
	SSE   Transport = "sse"
)

// A Lifecycle says when a server is connected.
type Lifecycle string

// The lifecycles.
const (
	Lazy      Lifecycle = "lazy"       // on first use
	Eager     Lifecycle = "eager"      // at the start
	KeepAlive Lifecycle = "keep-alive" // at the start, and whenever it drops
)

// LazyKeepAlive is pi-mcp-adapter's word for a lazy server that never idles.
const LazyKeepAlive Lifecycle = "lazy-keep-alive"

// An Origin is the place of an entry.
type Origin struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Import string `json:"import,omitempty"` // that brings the file in
	// Project says that the file is the project's, not the user's.
	Project bool `json:"project,omitempty"`
}

// String returns "file:line".
func (o Origin) String() string { return o.problem("", "").Position() }

func (o Origin) problem(message, next string) problem.Problem {
	return problem.Problem{File: o.File, Line: o.Line, Message: message, Next: next}
}

// A Server is one name's definition, with the settings and defaults filled in.
type Server struct {
	Name        string
	Description string
	Transport   Transport
	Enabled     bool

	// OffBecause names the file of another program that keeps the server off, if one does.
	OffBecause string
	// Origin is the definition that counts.
	Origin Origin
	// OfProject says that another project may have a different server of this name.
	OfProject bool
	// AdjustedBy are the entries with no command or URL that change it, in
	// the order in which they do.
	AdjustedBy []Origin
	// Overrides are the other entries of this name, which have no effect.
	Overrides []Origin

	Lifecycle      Lifecycle
	IdleTimeout    time.Duration // zero means never
	StartupTimeout time.Duration // for any lifecycle
	RequestTimeout time.Duration
	// Stateless says to speak only the 2026-07-28 revision.
	Stateless bool
	// ProtocolVersion is the earlier revision to ask for, or empty for the latest.
	ProtocolVersion string

	// Prefix goes before "__" and a tool's own name. Empty means neither does.
	Prefix          string
	ExposeResources bool
	// TOON says to encode the server's JSON results as TOON.
	TOON bool

	tools      toolRules
	connection connection
	// entry is the definition as it is written.
	entry         jsonfile.Value
	redact        func() func(string) string
	scriptFolders func() scriptFolders
	learned       *learnedSecrets
}

// A connection is how to reach a server, as written: variables and secret
// commands are still in it. Its fields are exported only to be hashed.
type connection struct {
	Command  string
	Args     []string
	Env      []pair
	Dir      string
	CleanEnv bool     // inherit only the variables that every program needs
	KeptEnv  []string `json:",omitempty"` // and these
	EnvFile  string   `json:",omitempty"`
	PlainEnv bool     // nothing in Env is expanded or run

	URL     string
	Headers []pair
	// EnvHeaders hold the name of a variable, and are left out if it is unset.
	EnvHeaders  []pair
	Auth        auth
	BearerToken string
	BearerEnv   string
	OAuth       OAuth
	NoOAuth     bool
	CAFile      string `json:",omitempty"`

	// Roots is nil unless "roots" is written.
	Roots *[]string `json:",omitempty"`

	// HeadersHelper is a shell command that prints more headers as a JSON object.
	HeadersHelper string `json:",omitempty"`

	ws      *workspace.Workspace
	dialect dialect
}

// startsGateway recognizes the usual entry for mcp serve, which other programs'
// files have. Package client refuses a gateway that is started in any other way.
func (c *connection) startsGateway() bool {
	line := strings.Join(append([]string{c.Command}, c.Args...), " ") + " "
	before, _, serves := strings.Cut(line, " mcp serve ")
	return serves && slices.ContainsFunc(strings.Fields(before), func(word string) bool {
		return strings.HasPrefix(filepath.Base(word), "extension-settings")
	})
}

type pair struct{ Name, Value string }

type auth string

const (
	authNone   auth = "none"
	authBearer auth = "bearer"
	authOAuth  auth = "oauth"
)

// Target returns the program or the host, for display. It leaves out the
// arguments and the rest of the URL, where people keep secrets.
func (s *Server) Target() string {
	if s.Transport == Stdio {
		program := splitCommand(s.connection.Command, s.connection.ws)[0]
		if strings.Contains(program, "=") {
			return ""
		}
		return program
	}
	address, _ := s.URL()
	if u, err := url.Parse(cmp.Or(address, s.connection.URL)); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return ""
}
