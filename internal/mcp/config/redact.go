package config

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// secrets are the parts of an endpoint that must not be shown. Servers and
// HTTP libraries repeat them in their errors. This file is the one definition
// of a secret: a value whose name says so, a URL's password, the output of a
// secret command, or a word that looks random.
type secrets []string

const (
	// Replacing anything shorter would garble the text, and give it away.
	shortestSecret = 4
	// What may well be no secret of this server, such as an inherited variable, has to be this long.
	shortestSuspect = 12
	// A run of letters and digits of this length is taken for a token, whatever it is called.
	shortestToken = 16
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
	lower := strings.ToLower(name)
	const amounts = "max min num total input output prompt completion context budget limit count thinking reasoning per used"
	countsTokens := slices.ContainsFunc(strings.Fields(amounts), func(word string) bool { return strings.Contains(lower, word) })
	if countsTokens { // as in max_tokens
		lower = strings.ReplaceAll(lower, "tokens", "")
	}
	for _, part := range []string{"token", "secret", "passw", "passphrase", "passcode", "credential", "cookie", "authorization"} {
		if strings.Contains(lower, part) {
			return true
		}
	}
	// These also start harmless words: keyword, author, passenger.
	return slices.ContainsFunc(names.Words(nil, lower), func(word string) bool {
		return word == "pat" || word == "pw" || word == "sig" || slices.ContainsFunc([]string{"key", "keys", "auth", "pass", "pwd"}, func(end string) bool { return strings.HasSuffix(word, end) })
	})
}

// LooksRandom reports whether a word is likely to be a token, whatever it is called.
func LooksRandom(word string) bool {
	isUUID := len(word) == 36 && strings.Count(word, "-") == 4 && strings.Trim(word, "0123456789abcdefABCDEF-") == ""
	return isUUID || !filepath.IsAbs(word) && !strings.ContainsAny(word, " \n") && slices.ContainsFunc(names.Words(nil, word), func(run string) bool {
		return len(run) >= shortestToken && strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	})
}

// addNamed adds a value if it is a secret, and any that is within it.
func (s *secrets) addNamed(name, value string) {
	scheme, credentials, _ := strings.Cut(value, " ")
	if NamesSecret(name) {
		s.addCredentials(value)
	} else if strings.EqualFold(scheme, "Basic") {
		s.addBasic(credentials)
	}
	for _, text := range []string{value, credentials} {
		if LooksRandom(text) && !strings.Contains(text, "://") {
			s.add(text)
		}
	}
	s.addWithin(value)
	s.addRandomWords(value)
}

// addCredentials adds a secret, and also what is left of it without a scheme such as Bearer.
func (s *secrets) addCredentials(value string) {
	s.add(value)
	scheme, credentials, _ := strings.Cut(value, " ")
	s.add(credentials)
	if strings.EqualFold(scheme, "Basic") {
		s.addBasic(credentials)
	}
}

func (s *secrets) addBasic(encoded string) {
	if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
		user, password, _ := strings.Cut(string(decoded), ":")
		s.add(string(decoded))
		s.add(cmp.Or(password, user))
	}
}

// addRandomWords finds a token in text of any format, such as JSON or a list of headers. It leaves
// out paths and packages, in which such a word is a version that a person may have to judge.
func (s *secrets) addRandomWords(text string) {
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(" \t\n\"',;={}[]", c) }) {
		if LooksRandom(word) && !strings.ContainsAny(word, `/\@`) {
			s.add(word)
		}
	}
}

func (s *secrets) addInherited(env []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) >= shortestSuspect && !filepath.IsAbs(value) && NamesSecret(name) {
			s.add(value)
		}
		if strings.ContainsAny(value, "@;") {
			s.addWithin(value)
		}
	}
}

// addArgs adds what stands in "--token X", "--token=X", "Authorization: X" and
// URLs, also where one argument is a whole command line.
func (s *secrets) addArgs(args []string) {
	for i, arg := range args {
		if words := strings.Fields(arg); len(words) > 1 {
			s.addArgs(words)
		}
		s.addWithin(arg)
		switch at := strings.IndexAny(arg, "=:"); {
		case at > 0 && !strings.Contains(arg[:at], " ") && NamesSecret(arg[:at]):
			s.addNamed(arg[:at], strings.TrimSpace(arg[at+1:]))
		case at < 0 && strings.HasPrefix(arg, "-") && NamesSecret(arg) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			s.addCredentials(args[i+1])
		}
	}
}

var embedded = sync.OnceValues(func() (address, assignment *regexp.Regexp) {
	return regexp.MustCompile(`[A-Za-z][\w+.-]*://[^\s"']+`),
		regexp.MustCompile(`([\w.-]+)"? *(?:=|": *)(?:"([^"]*)"|'([^']*)'|\{([^}]*)\}|([^\s;&,"']*))`)
})

// databasePassword matches the connection strings that are no URLs: Go's for MySQL, Oracle's
// with or without JDBC, and those with semicolons, in which a password may hold spaces or be quoted.
var databasePassword = sync.OnceValue(func() *regexp.Regexp {
	const value = `("(?:[^"]|"")*"|'(?:[^']|'')*'|\{(?:[^}]|\}\})*\}|[^;\n]+)`
	return regexp.MustCompile(`\w:(\S+?)@(?:tcp|unix)\(|jdbc:oracle:\w+:[^\s/@]+/([^\s@]+)@|(?:^|[\s=])\w+/([^\s@]+)@/*[\w.-]+[:/]\w|` +
		`(?i:;\s*(?:password|pwd)\s*=\s*` + value + `|^(?:password|pwd)\s*=\s*` + value + `;)`)
})

// addWithin adds the secrets of each URL in text, and the likes of Password=X
// in a connection string.
func (s *secrets) addWithin(text string) {
	if strings.ContainsAny(text, "@;") {
		for _, found := range databasePassword().FindAllStringSubmatch(text, -1) {
			s.add(strings.Join(found[1:], ""))
		}
	}
	if !strings.Contains(text, "=") && !strings.Contains(text, "://") && !strings.Contains(text, `":`) {
		return
	}
	address, assignment := embedded()
	for _, found := range address.FindAllString(text, -1) {
		s.addURL(found)
	}
	// A value may be an assignment itself, as in --env=DB_PASSWORD=X.
	for rest := text; ; {
		at := assignment.FindStringSubmatchIndex(rest)
		if at == nil {
			return
		}
		if found := assignment.FindStringSubmatch(rest[at[0]:at[1]]); found != nil && NamesSecret(found[1]) {
			s.addCredentials(strings.Join(found[2:], ""))
		}
		rest = rest[at[3]:]
	}
}

func (s *secrets) addURL(address string) {
	// A password may hold characters that make the whole no valid URL.
	_, rest, _ := strings.Cut(address, "://")
	if at := strings.LastIndexByte(rest, '@'); at > 0 {
		user, password, hasPassword := strings.Cut(rest[:at], ":")
		port, _, _ := strings.Cut(password, "/")
		if !strings.Contains(user, "/") && (!hasPassword || port == password || strings.Trim(port, "0123456789") != "") {
			decoded, _ := url.PathUnescape(password) // It is empty if the password is not escaped.
			s.add(rest[:at])
			s.add(password)
			s.add(decoded)
		}
	}
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	for name, values := range u.Query() {
		if NamesSecret(name) || LooksRandom(values[0]) {
			s.add(values[0])
		}
	}
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if LooksRandom(segment) {
			s.add(segment)
		}
	}
}

// addServerURL is more suspicious than addURL, since many hosted servers take
// their key in the path, or under any name in the query.
func (s *secrets) addServerURL(address string) {
	s.addURL(address)
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	s.add(u.RawQuery)
	for _, part := range slices.Concat(strings.Split(u.EscapedPath(), "/"), slices.Concat(slices.Collect(maps.Values(u.Query()))...)) {
		if len(part) >= shortestSuspect && strings.ContainsAny(part, "0123456789") {
			s.add(part)
		}
	}
}

// addEntry adds the secrets that are written in an entry, whether or not they are in effect.
// A variable or a command stays readable, since a person may have to judge it.
func (s *secrets) addEntry(entry jsonfile.Value) {
	add := func(name, value string) {
		if strings.HasPrefix(value, "!") || strings.Contains(value, "$") || strings.Contains(value, "://") {
			s.addArgs([]string{value})
		} else {
			s.addNamed(name, value)
		}
	}
	for _, v := range members(entry) {
		switch {
		case v.IsObject():
			for _, inner := range members(v) {
				add(inner.Key, inner.Str)
			}
		case v.IsArray():
			var args []string
			for _, item := range v.Items() {
				args = append(args, item.Str)
			}
			s.addArgs(args)
			s.addRandomWords(strings.Join(args, " "))
		case strings.HasSuffix(strings.ToLower(v.Key), "token"):
			add(v.Key, v.Str)
		default:
			s.addArgs([]string{v.Str})
		}
	}
}

// RedactText returns text without what looks like a secret in it, such as the
// password in a URL or the value after --token.
func RedactText(text string) string {
	var found secrets
	if strings.ContainsAny(text, "=:-") {
		found.addArgs([]string{text})
	}
	if len(found) == 0 {
		return text
	}
	return found.redactor()(text)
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
	query := url.QueryEscape(secret)
	ascii := inQuotes(strconv.QuoteToASCII(secret))
	forHTML, _ := json.Marshal(secret) // a string always encodes
	return []string{
		secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
		inQuotes(rawjson.Quote(secret)), inQuotes(string(forHTML)), ascii, strings.ReplaceAll(ascii, "/", `\/`),
	}
}

// Redact returns text without the server's secrets that are known
// without running a command.
func (s *Server) Redact(text string) string { return s.redact()(text) }

func (s *Server) redactor() func(string) string {
	r := resolver{server: s}
	r.endpoint()
	r.secrets.addEntry(s.entry)
	return r.secrets.redactor()
}

// Redactor returns [Server.Redact] for all the servers at once, and for the entries that are
// hidden or skipped. An untrusted project can add to what it masks, so it is not for a dialog.
func (c *Config) Redactor() func(string) string {
	var all secrets
	for _, s := range c.Servers {
		r := resolver{server: s}
		r.endpoint()
		all = append(all, r.secrets...)
	}
	for _, f := range c.files {
		for _, entry := range slices.Concat(f.entries, f.local) {
			all.addEntry(entry)
		}
	}
	slices.Sort(all) // Every program inherits the same variables.
	written := slices.Compact(all).redactor()
	return func(text string) string { return written(c.options.learned.redact(text)) }
}

// learnedSecrets are the secrets that connections have resolved so far. The output of a
// secret command is known in no other way. A nil value learns nothing.
type learnedSecrets struct {
	mu       sync.Mutex
	all      secrets
	redactor func(string) string
}

func (l *learnedSecrets) add(resolved secrets) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, resolved...)
	slices.Sort(l.all)
	l.all = slices.Compact(l.all)
	l.redactor = nil
}

func (l *learnedSecrets) redact(text string) string {
	if l == nil {
		return text
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.redactor == nil {
		l.redactor = l.all.redactor()
	}
	return l.redactor(text)
}
