package paths

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Respellings returns what else a URI may be to a server that parses it: the same
// with no needless escape, control character or dot segment, and with its scheme in lower case.
func Respellings(given string) []string {
	uri := unescapeChosen(withoutControls(strings.TrimSpace(given)), func(c rune) bool {
		return c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) || strings.ContainsRune("-._~", c)
	})
	end := strings.IndexAny(uri+"?", "?#")
	colon := strings.IndexByte(uri[:end], ':')
	scheme := strings.ToLower(uri[:colon+1])
	rest := uri[colon+1 : end]
	query := uri[end:]
	if strings.Contains(rest, "..") {
		rest = strings.ReplaceAll(unescapeChosen(rest, func(c rune) bool { return c == '/' || c == '\\' }), `\`, "/")
	}
	others := []string{scheme + rest + query}
	if strings.Contains(rest+"/", "./") {
		// Dot segments stop at the host, unless the host is just a folder to the server.
		trimmed := strings.TrimLeft(rest, "/")
		start := scheme + rest[:len(rest)-len(trimmed)]
		others = []string{start + path.Join("/", trimmed)[1:] + query}
		host, below, _ := strings.Cut(trimmed, "/")
		if start == scheme+"//" {
			others = append(others, start+host+path.Join("/", below)+query)
		}
	}
	return slices.DeleteFunc(slices.Compact(others), func(other string) bool { return other == given || other == "" })
}

// Unescape decodes percent escapes, and leaves malformed ones alone.
func Unescape(text string) string { return unescapeChosen(text, func(rune) bool { return true }) }

func unescapeChosen(text string, chosen func(rune) bool) string {
	var decoded strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			value, err := strconv.ParseUint(text[i+1:i+3], 16, 8)
			if err == nil && chosen(rune(value)) {
				c = byte(value)
				i += 2
			}
		}
		decoded.WriteByte(c)
	}
	return decoded.String()
}

func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
}
