package config

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// secrets are the parts of an endpoint that must not be shown. Servers and
// HTTP libraries repeat them in their errors.
type secrets []string

const (
	// Replacing anything shorter would garble the text, and give it away.
	shortestSecret = 4
	// From this length on, a word may be a token whatever it is called.
	shortestToken = 12
)

func (s *secrets) add(value string) {
	if len(value) >= shortestSecret && !isSwitch(value) {
		*s = append(*s, value)
	}
}

// isSwitch tells the likes of USE_AUTH=true from a secret.
func isSwitch(value string) bool {
	return slices.Contains([]string{"true", "false", "none", "null", "enabled", "disabled"}, strings.ToLower(value))
}

// NamesSecret reports whether a variable, header or argument of this name is likely to hold a secret.
func NamesSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "pass", "auth", "credential", "cookie"},
		func(word string) bool { return strings.Contains(name, word) })
}

// addNamed adds a value unless it is plainly none: a short word or a path,
// under a name that suggests nothing.
func (s *secrets) addNamed(name, value string) {
	if NamesSecret(name) || len(value) >= shortestToken && !filepath.IsAbs(value) {
		s.add(value)
	}
	s.addURL(value)
}

func (s *secrets) addInherited(env []string) {
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); NamesSecret(name) && len(value) >= shortestToken && !filepath.IsAbs(value) {
			s.add(value)
		}
	}
}

func (s *secrets) addHeader(name, value string) {
	s.addNamed(name, value)
	if _, credentials, hasScheme := strings.Cut(value, " "); hasScheme {
		s.addNamed(name, credentials)
	}
}

// addArgs adds what stands in "--token X", "--token=X", "Authorization: X" and
// URLs, also where one argument is a whole command line.
func (s *secrets) addArgs(args []string) {
	for i, arg := range args {
		if words := strings.Fields(arg); len(words) > 1 {
			s.addArgs(words)
		}
		s.addURL(arg)
		if at := strings.IndexAny(arg, "=:"); at > 0 && NamesSecret(arg[:at]) {
			s.addHeader(arg[:at], strings.TrimSpace(arg[at+1:]))
		} else if strings.HasPrefix(arg, "-") && NamesSecret(arg) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			s.add(args[i+1])
		}
	}
}

func (s *secrets) addURL(address string) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return
	}
	password, _ := u.User.Password()
	s.add(cmp.Or(password, u.User.Username()))
	s.add(u.User.String())
	s.add(u.RawQuery)
	for name, values := range u.Query() {
		s.addNamed(name, values[0])
	}
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if len(segment) >= shortestToken && strings.ContainsAny(segment, "0123456789") {
			s.add(segment)
		}
	}
}

// redactor returns a function that takes the secrets out of text.
func (s secrets) redactor() func(string) string {
	var all []string
	for _, secret := range s {
		all = append(all, encodings(secret)...)
	}
	// The longest first, so that one secret within another leaves no rest.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var replacements []string
	for _, encoded := range slices.Compact(all) {
		replacements = append(replacements, encoded, "[secret]")
	}
	return strings.NewReplacer(replacements...).Replace
}

// encodings are the ways in which servers write a secret into a URL or into
// JSON: as JavaScript, Go, Python and PHP do.
func encodings(secret string) []string {
	inQuotes := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	query, ascii := url.QueryEscape(secret), inQuotes(strconv.QuoteToASCII(secret))
	forHTML, _ := json.Marshal(secret) // a string always encodes
	return []string{
		secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
		inQuotes(rawjson.Quote(secret)), inQuotes(string(forHTML)), ascii, strings.ReplaceAll(ascii, "/", `\/`),
	}
}

// Redact returns text without those of the server's secrets that are known
// without running a command.
func (s *Server) Redact(text string) string { return s.redact()(text) }

func (s *Server) redactor() func(string) string {
	r := resolver{server: s}
	r.endpoint()
	return r.secrets.redactor()
}

// RedactText returns text without what looks like a secret in it, such as the
// password in a URL or the value after --token.
func RedactText(text string) string {
	if !strings.ContainsAny(text, "=:-") {
		return text
	}
	var found secrets
	found.addArgs([]string{text})
	if len(found) == 0 {
		return text
	}
	return found.redactor()(text)
}
