package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// defines reports whether an entry says how to reach a server.
func defines(e jsonfile.Value) bool {
	return slices.ContainsFunc(members(e), isAddressKey)
}

func isAddressKey(v jsonfile.Value) bool {
	return v.Key == "command" || v.Key == "url" || v.Key == "serverUrl" || v.Key == "httpUrl" || v.Key == "socket"
}

func (d *draft) readProgram(v jsonfile.Value) bool {
	switch c := &d.connection; v.Key {
	case "command":
		if !v.IsArray() {
			c.Command = d.text(v)
		} else if words := d.words(v); len(words) > 0 {
			c.Command = words[0]
			c.Args = append(words[1:], c.Args...)
		}
	case "args":
		c.Args = append(c.Args, d.words(v)...)
	case "env", "environment":
		c.Env = append(c.Env, d.pairs(v)...)
	case "cwd":
		c.Dir = d.text(v)
	case "env_vars":
		for _, variable := range v.Items() {
			c.KeptEnv = append(c.KeptEnv, cmp.Or(variable.Str, variable.Get("name").Str))
		}
	case "envFile":
		c.EnvFile = d.text(v)
	case "roots":
		if all, folders := d.allOrSome(v); all {
			c.Roots = &[]string{"."}
		} else {
			c.Roots = &folders
		}
	case "inheritEnv":
		c.CleanEnv = !d.flag(v)
	case "literalEnv":
		c.PlainEnv = d.flag(v)
	default:
		return false
	}
	return true
}

func (d *draft) readRemote(v jsonfile.Value) bool {
	switch c := &d.connection; v.Key {
	case "url", "serverUrl", "httpUrl":
		c.URL = strings.TrimSpace(d.text(v))
	case "headers", "http_headers":
		c.Headers = append(c.Headers, d.pairs(v)...)
	case "headersHelper":
		c.HeadersHelper = d.text(v)
	case "env_http_headers":
		c.EnvHeaders = d.pairs(v)
	case "bearerToken", "bearer_token":
		c.BearerToken = d.text(v)
	case "bearerTokenEnv", "bearer_token_env_var":
		c.BearerEnv = d.text(v)
	case "scopes":
		c.OAuth.Scope = strings.Join(d.words(v), " ")
	case "oauth_resource":
		c.OAuth.Resource = d.text(v)
	case "caFile":
		c.CAFile = d.text(v)
	case "auth":
		d.readAuth(v)
	case "oauth":
		c.NoOAuth = !d.on(v)
		d.readOAuth(v)
	default:
		return false
	}
	return true
}

func (d *draft) readAuth(v jsonfile.Value) {
	switch {
	case v.Get("provider").Exists():
		d.fail(v, `"auth": {"provider": …} needs Pi's own MCP`, `give the token in "headers" or "bearerTokenEnv" instead`)
	case v.IsObject(): // Cursor's place for an OAuth client
		d.readOAuth(v)
	case v.Raw == "false":
		d.connection.Auth = authNone
	default:
		d.connection.Auth = oneOf(&d.reader, v, authOAuth, authBearer, authNone)
	}
}

func (d *draft) readOAuth(object jsonfile.Value) {
	o := &d.connection.OAuth
	for _, v := range members(object) {
		switch v.Key {
		case "clientId", "client_id", "CLIENT_ID":
			o.ClientID = d.word(v)
		case "clientSecret", "client_secret", "CLIENT_SECRET":
			o.ClientSecret = d.text(v)
		case "clientName":
			o.ClientName = d.text(v)
		case "clientMetadataUrl":
			o.ClientMetadataURL = d.text(v)
		case "scope", "scopes":
			if v.IsArray() {
				o.Scope = strings.Join(d.words(v), " ")
			} else {
				o.Scope = d.text(v)
			}
		case "callbackUrl", "redirectUri", "redirect_uri":
			o.RedirectURL = d.text(v)
		case "callbackPort", "callback_port":
			o.CallbackPort = int(d.number(v))
			if o.CallbackPort > 65535 {
				d.fail(v, `"callbackPort" is not a port`, "make it 65535 or less")
			}
		case "resource":
			if v.IsBool() {
				o.NoResource = !v.Bool()
			} else {
				o.Resource = d.text(v)
			}
		case "clientRegistration":
			if oneOf(&d.reader, v, "auto", "dcr", "cimd") == "cimd" && !object.Get("clientMetadataUrl").Exists() {
				d.note(v, `"cimd" has no effect, because Pi's client document describes Pi`, `give your own in "clientMetadataUrl"`)
			}
		case "authServerMetadataUrl", "auth_server_metadata_url":
			o.MetadataURL = d.text(v)
		case "grantType":
			o.ClientCredentials = oneOf(&d.reader, v, "authorization_code", "client_credentials") == "client_credentials"
		case "authorizationParams":
			o.Params = map[string]string{}
			for _, p := range d.pairs(v) {
				o.Params[p.Name] = p.Value
			}
		default:
			d.unknown(v, oauthKeys)
		}
	}
}

// readOther reads the transport's name, and notes a key that has no effect.
// Another program's file may hold any key of its own, so there it ignored only
// the variables that the server is likely to miss.
func (d *draft) readOther(v jsonfile.Value, from dialect) {
	switch v.Key {
	case "type", "transport", "transportType", "httpTransport":
		d.transport = d.transportName(v)
	case "socket":
		d.fail(v, `"socket" is not supported`, `reach the server by "command" or "url"`)
	case "requestHeadersCommand", "bearerTokenStore":
		d.note(v, fmt.Sprintf("%q is not supported, so it has no effect", v.Key),
			`use "env" or "headers"`)
	default:
		if from.ours {
			d.unknown(v, serverKeys)
		}
	}
}

func (r *reader) transportName(v jsonfile.Value) Transport {
	switch strings.ReplaceAll(names.Sanitize(strings.ToLower(r.text(v))), "_", "") {
	case "":
		return ""
	case "stdio", "local":
		return Stdio
	case "http", "https", "streamablehttp", "httpstream", "streamable", "remote", "url":
		return HTTP
	case "sse":
		return SSE
	}
	return oneOf(r, v, Stdio, HTTP, SSE)
}

// chooseTransport follows the command or the URL. The type decides only
// between the two, and between the kinds of HTTP.
func (d *draft) chooseTransport(e jsonfile.Value) {
	c := &d.connection
	switch {
	case c.Command == "" && c.URL == "":
		d.fail(e, `its "command" or "url" is empty`, "fill it in")
	case c.Command != "" && c.URL != "" && d.transport == "":
		d.fail(e, `it has both "command" and "url"`, "remove one")
	case c.URL == "", c.Command != "" && d.transport == Stdio:
		d.Transport = Stdio
	case d.transport == Stdio:
		d.Transport = HTTP
	default:
		d.Transport = cmp.Or(d.transport, HTTP)
	}
}

// checkPlaceholders refuses an entry with a value that only its own program can fill in.
func (d *draft) checkPlaceholders(e jsonfile.Value) {
	for opening := range strings.FieldsSeq(d.connection.dialect.placeholders + " ${input:") {
		if strings.Contains(e.Raw, opening) {
			d.fail(e, "it needs "+opening+"…}, which only the program that it was written for can fill in",
				"define the server in mcp.json, with ${VARIABLE} or !command in that place")
		}
	}
}
