package pool

import (
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// longestPlainWord is the length up to which lower-case letters are taken for a word.
const longestPlainWord = 10

// redactInProse wraps redact for descriptions, where a secret that is an ordinary word
// is left alone. With POSTGRES_PASSWORD=postgres, "Query a postgres table" does not
// repeat the password. Blanking the word would reveal that it is the password, and hide
// the tool from a search. The word is still redacted in a URL, in an assignment, and
// after a word such as "password".
func redactInProse(redact func(string) string) func(string) string {
	return func(text string) string {
		if redact(text) == text {
			return text
		}
		var out strings.Builder
		done := 0
		end := 0
		previous := ""
		for field := range strings.FieldsSeq(text) {
			start := end + strings.Index(text[end:], field)
			end = start + len(field)
			word := strings.Trim(field, "\"'`()[]*,.;!?")
			if isPlainWord(word) && redact(word) != word && !config.NamesSecret(previous+" "+word) {
				out.WriteString(redact(text[done:start]) + field)
				done = end
			}
			if word != "is" && word != "=" && word != ":" {
				previous = word
			}
		}
		return out.String() + redact(text[done:])
	}
}

func isPlainWord(word string) bool {
	return len(word) <= longestPlainWord && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
}
