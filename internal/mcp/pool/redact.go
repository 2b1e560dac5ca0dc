package pool

import (
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// longestPlainWord is the length up to which lower-case letters are taken for a word.
const longestPlainWord = 10

// sparingWords returns redact for a server's definitions, which spares a plain
// word that stands alone. With POSTGRES_PASSWORD=postgres, "Query a postgres
// table" does not repeat the password. Blanking the word would give that away,
// and hide the tool from a search. In a URL, an assignment or after "password",
// the word is redacted.
func sparingWords(redact func(string) string) func(string) string {
	return func(text string) string {
		if redact(text) == text {
			return text
		}
		var out strings.Builder
		done, end, previous := 0, 0, ""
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
