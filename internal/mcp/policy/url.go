package policy

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"
)

// A urlGlob is a glob that starts with a scheme, or a URL, taken apart. Each part
// is matched alone, so that a wildcard in the host cannot reach into the path.
type urlGlob struct {
	scheme, user, host, port string
	// rest is the path, the query and the fragment.
	rest string
}

// parseURLGlob returns nil for a glob with no scheme.
func parseURLGlob(text string) *urlGlob {
	scheme, after, found := strings.Cut(text, "://")
	if !found || scheme == "" || strings.ContainsFunc(scheme, notInScheme) {
		return nil
	}
	u := splitURL(scheme, after, "/")
	if u.rest == "" && strings.HasSuffix(text, "*") {
		u.rest = "*"
	}
	if u.port == "" && strings.HasSuffix(u.host, "*") {
		u.port = "*"
	}
	return &u
}

func notInScheme(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("+-.*?", r) }

// splitURL splits what follows "://". The authority ends at the first of the delimiters.
func splitURL(scheme, text, delimiters string) urlGlob {
	end := strings.IndexAny(text+"/", delimiters)
	u := urlGlob{scheme: scheme, rest: text[end:]}
	afterUser := strings.LastIndexByte(text[:end], '@') + 1
	u.user = text[:afterUser]
	u.host = text[afterUser:end]
	colon := strings.LastIndexByte(u.host, ':')
	if colon > strings.LastIndexByte(u.host, ']') {
		u.port = u.host[colon+1:]
		u.host = u.host[:colon]
	}
	return u
}

// matches compares a URL for an allow. It accepts only a URL whose host every parser
// finds in the same place.
func (g *urlGlob) matches(text string) bool {
	for _, spelling := range append(paths.Respellings(text), text) {
		scheme, after, found := strings.Cut(spelling, "://")
		u := splitURL(scheme, after, "/?#")
		ambiguous := strings.ContainsFunc(u.user+u.host+u.port, func(r rune) bool {
			return r == '\\' || r == '%' || unicode.IsSpace(r) || unicode.IsControl(r)
		})
		if !found || ambiguous || strings.ContainsFunc(scheme, notInScheme) || hasParentSegment(paths.Unescape(u.rest)) {
			return false
		}
		// With no host, a browser takes the first name of the path for one.
		if u.host == "" && g.host != "" && defaultPorts[strings.ToLower(scheme)] != "" {
			return false
		}
		sameOrigin := names.Match(g.scheme, u.scheme) && names.Match(g.host, u.host) && names.Match(g.port, u.port)
		if !sameOrigin || !names.Match(g.user, u.user) {
			return false
		}
		if !names.Match(g.rest, u.rest) {
			return false
		}
	}
	return true
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443", "ftp": "21"}

// mayMatch compares a URL for a deny or an ask, as the most lenient parser would read
// it.
func (g *urlGlob) mayMatch(text string) bool {
	const longest = 1 << 16
	for _, spelling := range append(paths.Respellings(text[:min(len(text), longest)]), text) {
		spelling = strings.TrimSpace(spelling)
		// To a browser a backslash is a slash, and to curl it is part of the user's name.
		if g.mayMatchSpelling(spelling) || g.mayMatchSpelling(strings.ReplaceAll(spelling, `\`, "/")) {
			return true
		}
	}
	return false
}

func (g *urlGlob) mayMatchSpelling(text string) bool {
	scheme, after, _ := strings.Cut(text, ":")
	scheme = strings.ToLower(scheme)
	if !names.Match(strings.ToLower(g.scheme), scheme) {
		if strings.HasPrefix(after, "//") {
			return false
		}
		// Many programs supply a scheme that is missing.
		scheme = strings.ToLower(g.scheme)
		after = text
	}
	if g.host == "" {
		after = "/" + strings.TrimLeft(after, "/")
	} else {
		after = strings.TrimLeft(after, "/")
	}
	u := splitURL(scheme, after, "/?#")
	port := cmp.Or(strings.TrimLeft(u.port, "0"), defaultPorts[scheme])
	if !names.Match(cmp.Or(g.port, defaultPorts[scheme]), port) {
		return false
	}
	if !names.Match(foldHost(g.host), foldHost(u.host)) && !names.Match(foldText(g.host), foldText(u.host)) {
		return false
	}
	wanted := foldText(paths.Unescape(cmp.Or(g.rest, "/*")))
	whole := foldText(paths.Unescape(u.rest))
	withoutQuery := path.Join("/", foldText(paths.Unescape(u.rest[:strings.IndexAny(u.rest+"?", "?#")])))
	return slices.ContainsFunc([]string{whole, withoutQuery, withoutQuery + "/"}, func(rest string) bool {
		return names.Match(wanted, rest)
	})
}

// foldHost gives one form to the spellings of a host that lead to the same place.
func foldHost(host string) string {
	host = strings.Map(func(r rune) rune {
		switch {
		case r == '。':
			return '.'
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, norm.NFKC.String(paths.Unescape(host)))
	host = strings.TrimRight(paths.Fold(host), ".")
	if readable, err := idna.Punycode.ToUnicode(host); err == nil {
		host = readable
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if err == nil {
		return address.Unmap().String()
	}
	return cmp.Or(asIPv4(host), host)
}

// asIPv4 reads the old forms of an address, such as 127.1 and 0x7f000001. It returns "" for any other host.
func asIPv4(host string) string {
	parts := strings.Split(host, ".")
	var address uint64
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 0, 32)
		if err != nil || i > 3 {
			return ""
		}
		if i < len(parts)-1 { // The last part fills all the bytes that are left.
			n <<= 8 * (3 - i)
		}
		address |= n
	}
	return netip.AddrFrom4([4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}).String()
}
