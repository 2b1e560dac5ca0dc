package config

import (
	"encoding/json"
	"fmt"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A resolver turns a connection as written into an endpoint.
type resolver struct {
	server *Server
	// run runs a secret command, with more variables. Without it none is run.
	run     func(command string, env ...string) (string, error)
	secrets secrets
	errors  []problem.Problem
	// emptied are the unset variables that became empty text in "env".
	emptied []string
	// shortForms says that $VAR, $$ and $! count in the value at hand. unexpanded are
	// the unset variables that were written that way.
	shortForms bool
	unexpanded []string
}

func (r *resolver) env() workspace.Env { return r.server.connection.ws.Env }

func (r *resolver) fail(message, next string) {
	r.errors = append(r.errors, r.server.problem(message, next))
}

func (s *Server) problem(message, next string) problem.Problem {
	return s.Origin.problem(fmt.Sprintf("server %q: %s", s.Name, message), next)
}

// endpoint returns all but the roots, which take a look at the disk.
func (r *resolver) endpoint() Endpoint {
	s := r.server
	e := Endpoint{Name: s.Name, SSE: s.Transport == SSE, Stateless: s.Stateless, ProtocolVersion: s.ProtocolVersion, RequestTimeout: s.RequestTimeout}
	if r.server.Transport == Stdio {
		e.Command, e.Args = r.commandLine()
		e.Dir = r.dir()
		e.Env = r.environment()
		e.UntrustedDir = r.isForeign(s.connection.Dir)
	} else {
		e.URL = r.url()
		e.Header = r.header()
		e.OAuth = r.oauth(e.Header)
		e.CAFiles = r.caFiles()
	}
	return e
}

// expand expands text. If keep is set, it chooses references that stay as they
// are written. unset says what stands for a variable that has no value.
func (r *resolver) expand(text string, keep func(reference) bool, unset func(reference) string) string {
	if r.server.connection.dialect.layout == codexTOML { // Codex expands nothing.
		return text
	}
	// Gemini expands $VAR in every value, and has no escapes.
	forms := shortForms{variables: r.shortForms || r.server.connection.dialect.layout == geminiSettings, escapes: r.shortForms}
	return expand(text, forms, func(ref reference) string {
		value, ok := lookup(ref.name, r.server.connection.ws)
		switch {
		case keep != nil && keep(ref):
			return ref.written
		case ref.bare && value == "":
			// Pi would refuse to start, so this is more likely part of a password.
			r.unexpanded = append(r.unexpanded, ref.name)
			return ref.written
		case value == "" && ref.hasFallback:
			return r.expand(ref.fallback, keep, unset)
		case !ok:
			return unset(ref)
		}
		r.secrets.addNamed(ref.name, value)
		return value
	})
}

// required expands a value that is of no use with a part missing.
func (r *resolver) required(text, place string) string {
	return r.expand(text, nil, func(ref reference) string {
		r.fail(fmt.Sprintf("%s needs the variable %s, which is not set", place, ref.name), "export it, or give it a default: ${"+ref.name+":-…}")
		return ref.written
	})
}

// secret returns the output of a value that is a command, and otherwise what
// plain makes of it.
func (r *resolver) secret(text, place string, plain func(text, place string) string) string {
	dialect := r.server.connection.dialect
	r.shortForms = dialect.piValues
	defer func() { r.shortForms = false }()
	command, marked := strings.CutPrefix(text, "!")
	switch {
	case !marked || !dialect.ours:
		return plain(text, place)
	case strings.HasPrefix(command, "!"):
		return plain(command, place)
	case r.run == nil || len(r.errors) > 0: // nobody should unlock a vault in vain
		return "x" // too short to count as a secret
	}
	output, err := r.run(command)
	if err != nil {
		r.fail(fmt.Sprintf("the command for %s %v", place, err), r.commandAdvice()+"; a value that only starts with ! is written !!")
	}
	r.secrets.add(output)
	return output
}

// writtenCommand returns the program and its arguments, with nothing expanded.
func (r *resolver) writtenCommand() []string {
	c := &r.server.connection
	if c.dialect.commandLine {
		return append(splitCommand(c.Command, c.ws), c.Args...)
	}
	return append([]string{c.Command}, c.Args...)
}

func (r *resolver) arguments(written []string) (args []string) {
	for i, arg := range written[1:] {
		keep := func(ref reference) bool { return r.serverExpands(ref, isScriptFlag(written[0], written[i])) }
		args = append(args, r.expand(r.env().ExpandHome(arg), keep, func(ref reference) string { return ref.written }))
	}
	return args
}

func (r *resolver) commandLine() (command string, args []string) {
	written := r.writtenCommand()
	args = r.arguments(written)
	command = r.required(r.env().ExpandHome(written[0]), `"command"`)
	r.secrets.addArgs(append([]string{command}, args...))
	r.secrets.addRandomWords(strings.Join(args, " "))
	return command, args
}

// serverExpands reports whether a ${VAR} in an argument is left to the server, as
// Pi leaves all of them: where our value would not be the server's, or would
// become part of a shell's script.
func (r *resolver) serverExpands(ref reference, inScript bool) bool {
	c := &r.server.connection
	if !strings.HasPrefix(ref.written, "${"+ref.name) || editorVariables(c.ws)[ref.name] != "" {
		return false
	}
	own := slices.IndexFunc(c.Env, func(p pair) bool { return p.Name == ref.name })
	if own >= 0 && c.dialect.piValues && !strings.Contains(c.Env[own].Value, ref.name) {
		return true
	}
	return inScript && c.dialect.piValues && (own >= 0 || !c.CleanEnv)
}

// isScriptFlag reports whether the argument after flag is a script for a POSIX shell.
func isScriptFlag(program, flag string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash"}, filepath.Base(program)) && isInlineFlag(flag)
}

// splitCommand splits a command line at the spaces outside double quotes,
// unless the whole of it names a file.
func splitCommand(line string, ws *workspace.Workspace) []string {
	quoted := false
	words := strings.FieldsFunc(line, func(c rune) bool {
		quoted = quoted != (c == '"')
		return c == ' ' && !quoted
	})
	if _, err := os.Stat(fromFolder(ws.Project, ws.Env.ExpandHome(line))); err == nil || len(words) == 0 {
		return []string{line}
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, `"`, "")
	}
	return words
}

func (r *resolver) dir() string {
	c := &r.server.connection
	return fromFolder(c.ws.Project, r.required(r.env().ExpandHome(c.Dir), `"cwd"`))
}

// basicVariables are the variables that a server gets in spite of "inheritEnv": false.
const basicVariables = "HOME LOGNAME PATH SHELL TERM USER APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT " +
	"PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE LANG LC_ALL TMPDIR TZ"

func (r *resolver) environment() []string {
	c := &r.server.connection
	env := slices.Clone(r.env())
	if c.CleanEnv {
		basic := strings.Fields(basicVariables)
		env = slices.DeleteFunc(env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return !slices.Contains(basic, strings.ToUpper(name)) && !slices.Contains(c.KeptEnv, name)
		})
	}
	env = append(env, r.envFile()...)
	r.secrets.addInherited(env)
	for _, p := range c.Env {
		if !c.PlainEnv {
			p.Value = r.secret(p.Value, fmt.Sprintf("%q in \"env\"", p.Name), r.optional)
		}
		r.secrets.addNamed(p.Name, p.Value)
		env = append(env, p.Name+"="+p.Value)
	}
	return env
}

// optional expands a value of "env". An unset variable is empty there, as in
// a shell, because many servers take a key that they can also do without.
func (r *resolver) optional(text, _ string) string {
	return r.expand(r.env().ExpandHome(text), nil, func(ref reference) string {
		r.emptied = append(r.emptied, ref.name)
		return ""
	})
}

func (r *resolver) url() string {
	address := r.required(r.server.connection.URL, `"url"`)
	if name, bare := strings.CutPrefix(address, "$"); bare && slices.Contains(r.unexpanded, name[:nameLength(name)]) {
		r.fail(fmt.Sprintf(`"url" needs the variable %s, which is not set`, name[:nameLength(name)]), "export it")
	}
	if u, err := url.Parse(address); len(r.errors) == 0 && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		r.fail(`"url" is not an http:// or https:// address`, "correct it")
	}
	r.secrets.addServerURL(address)
	return address
}

// caFiles also has the file that Node would trust, since Pi's own MCP does.
func (r *resolver) caFiles() []string {
	var files []string
	if written := r.server.connection.CAFile; written != "" && r.isForeign(written) {
		r.refuseForeign(`its "caFile" is in the project`)
	}
	for _, file := range []string{r.required(r.server.connection.CAFile, `"caFile"`), r.env().Get("NODE_EXTRA_CA_CERTS")} {
		if file != "" {
			files = append(files, fromFolder(r.server.connection.ws.Project, r.env().ExpandHome(file)))
		}
	}
	return files
}

func (r *resolver) header() textproto.MIMEHeader {
	c := &r.server.connection
	header := textproto.MIMEHeader{}
	set := func(name, value string) {
		value = strings.TrimSpace(value)
		if strings.ContainsFunc(value, func(c rune) bool { return c != '\t' && unicode.IsControl(c) }) {
			r.fail(fmt.Sprintf("the header %q holds a line break or another control character", name), "make it one line")
		}
		r.secrets.addNamed(name, value)
		header.Set(name, value)
	}
	for _, p := range c.Headers {
		if strings.ContainsAny(p.Name, ": ") { // people paste a whole header as the name
			r.fail("the name of a header holds a colon or a space", `write it as "Name": "value"`)
		}
		set(p.Name, r.secret(p.Value, fmt.Sprintf("the header %q", p.Name), r.required))
	}
	for _, p := range c.EnvHeaders {
		if value := r.env().Get(p.Value); value != "" {
			set(p.Name, value)
		}
	}
	if token := r.bearerToken(); token != "" {
		set("Authorization", "Bearer "+token)
	}
	for name, value := range r.helperHeaders() {
		r.secrets.add(value)
		set(name, value)
	}
	return header
}

// helperHeaders runs headersHelper, with the variables that Claude Code gives it.
func (r *resolver) helperHeaders() map[string]string {
	helper := r.server.connection.HeadersHelper
	if helper == "" || r.run == nil || len(r.errors) > 0 {
		return nil
	}
	output, err := r.run(helper, "CLAUDE_CODE_MCP_SERVER_NAME="+r.server.Name, "CLAUDE_CODE_MCP_SERVER_URL="+r.url())
	if err != nil {
		r.fail(fmt.Sprintf(`the command in "headersHelper" %v`, err), r.commandAdvice())
		return nil
	}
	var headers map[string]string
	if json.Unmarshal([]byte(output), &headers) != nil {
		r.fail(`the command in "headersHelper" printed no JSON object of strings`, r.commandAdvice())
	}
	return headers
}

func (r *resolver) commandAdvice() string {
	if r.server.connection.ws.Foreign() {
		return "try it in your home directory, where it runs because the project is not trusted"
	}
	return "try it in a shell"
}

func (r *resolver) bearerToken() string {
	switch c := &r.server.connection; {
	case c.Auth == authNone || c.Auth == authOAuth:
	case c.BearerToken != "":
		return r.secret(c.BearerToken, `"bearerToken"`, r.required)
	case r.env().Get(c.BearerEnv) != "":
		return r.env().Get(c.BearerEnv)
	case isVariableName(c.BearerEnv):
		r.fail(fmt.Sprintf("its token is in the variable %s, which is not set", c.BearerEnv), "export it")
	case c.BearerEnv != "": // people paste the token itself here
		r.fail(`"bearerTokenEnv" names no variable that is set`, `give a variable's name, or put the token in "bearerToken"`)
	}
	return ""
}

func isVariableName(text string) bool {
	return text != "" && nameLength(text) == len(text) && text == strings.ToUpper(text)
}

func (r *resolver) oauth(header textproto.MIMEHeader) *OAuth {
	c := &r.server.connection
	if c.NoOAuth || c.Auth != authOAuth && (c.Auth != "" || header.Get("Authorization") != "") {
		return nil
	}
	o := c.OAuth
	for _, field := range []*string{&o.ClientID, &o.ClientName, &o.ClientMetadataURL, &o.Scope, &o.RedirectURL, &o.MetadataURL} {
		*field = r.required(*field, `"oauth"`)
	}
	o.ClientSecret = r.secret(o.ClientSecret, `"clientSecret"`, r.required)
	r.secrets.add(o.ClientSecret)
	return &o
}
