package authz

// This file says what the log keeps of a call's arguments. A model can put any
// secret into any argument, so whatever may be one is masked.

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

const (
	masked       = "[secret]"
	maskedValue  = `"[secret]"`
	clippedValue = `"…"`

	// longestLabel is the length up to which a text may say what the value beside it is, as in {"name": "DB_PASSWORD", "value": …}.
	longestLabel = 64
)

// A masker writes one call's arguments as the log keeps them.
type masker struct {
	// These remove the known secrets. ofConnection may be nil.
	ofConnection, ofServers func(string) string
	// room is the number of bytes that are left.
	room int
}

func (m *masker) value(value gjson.Result) string {
	switch {
	case m.room < 0:
		return clippedValue
	case value.IsObject():
		return m.object(value)
	case value.IsArray():
		return m.array(value)
	case value.Type != gjson.String && len(value.Raw) <= longestText && m.ofServers(value.Raw) == value.Raw:
		m.room -= len(value.Raw) + len(",")
		return value.Raw
	}
	text := rawjson.Quote(m.text(value.String()))
	m.room -= len(text) + len(",")
	return text
}

// secret leaves a switch readable, since true or null gives nothing away.
func (m *masker) secret(value gjson.Result) string {
	m.room -= len(maskedValue)
	if value.IsBool() || value.Type == gjson.Null {
		return value.Raw
	}
	return maskedValue
}

func (m *masker) object(value gjson.Result) string {
	following := wordsOf(value.Get("args")) // They follow a "command".
	labels := 0
	for key, member := range rawjson.Members(value) {
		if isLabel(key, member, following) {
			labels++
		}
	}
	var object rawjson.Object
	for key, member := range rawjson.Members(value) {
		if m.room < 0 {
			return object.With("…", clippedValue).String()
		}
		m.room -= len(key) + len(`"":`)
		// Of two labels, either may be the other's secret.
		isOnlyLabel := labels == 1 && isLabel(key, member, following)
		mayBeSecret := !isOnlyLabel && (labels > 0 || holdsSecret(key, member))
		listsKeys := member.IsArray() && keyNamesSecret(key) // "keys" may hold labels and secrets alike.
		kept := rawjson.Member{Key: m.text(key)}
		if mayBeSecret || listsKeys {
			kept.Value = m.secret(member)
		} else {
			kept.Value = m.value(member)
		}
		object = append(object, kept)
	}
	return object.String()
}

// array masks the items after a label, as in ["--token", "…"] or after the headings of a table.
func (m *masker) array(value gjson.Result) string {
	var items []string
	afterLabel := false
	all := wordsOf(value)
	for _, item := range value.ForEach {
		switch {
		case m.room < 0:
			return rawjson.Array(append(items, clippedValue))
		case afterLabel:
			items = append(items, m.secret(item))
		default:
			items = append(items, m.value(item))
			afterLabel = isLabel("", item, all)
		}
	}
	return rawjson.Array(items)
}

// wordsOf returns the first texts of a list, as they would stand in a command line.
func wordsOf(list gjson.Result) string {
	var line strings.Builder
	for _, item := range list.ForEach {
		if line.Len() > longestText {
			break
		}
		line.WriteString(" " + printable.Truncate(item.Str, longestLabel))
	}
	return line.String()
}

// isLabel reports whether a member is a short text that names a secret and is not one itself, or a
// short list with such a text. line has the words around it, which make a label of the -u in -u ada:secret.
func isLabel(key string, value gjson.Result, line string) bool {
	if keyNamesSecret(key) && !strings.EqualFold(key, "key") && !strings.EqualFold(key, "keys") {
		return false
	}
	if value.IsArray() && len(value.Raw) <= longestText {
		return slices.ContainsFunc(value.Array(), func(item gjson.Result) bool { return !item.IsArray() && isLabel("", item, "") })
	}
	if value.Type != gjson.String || len(value.Str) > longestLabel {
		return false
	}
	if _, after, found := strings.Cut(line, " "+value.Str); found {
		line = after
	}
	end := endOfSecretWord(value.Str + line)
	return end >= 0 && end <= len(value.Str)
}

func holdsSecret(key string, value gjson.Result) bool {
	return keyNamesSecret(key) && (!strings.EqualFold(key, "key") || !isIssueKey(value.Str))
}

// isIssueKey recognizes the likes of PROJ-123.
func isIssueKey(text string) bool {
	project, number, _ := strings.Cut(text, "-")
	isProject := project != "" && len(project) <= 10 && strings.TrimFunc(project, unicode.IsUpper) == ""
	return isProject && number != "" && strings.TrimFunc(number, unicode.IsDigit) == ""
}

// keyNamesSecret is [config.NamesSecret], but for the kinds of key that only identify something.
func keyNamesSecret(key string) bool {
	if !config.NamesSecret(key) {
		return strings.EqualFold(key, "pin") || strings.EqualFold(key, "otp") || strings.EqualFold(key, "jwt")
	}
	const identified = "issue project space epic parent board ticket idor sort partition primary foreign range row cache object item field flag group"
	kind, isKey := strings.CutSuffix(strings.TrimSuffix(strings.ToLower(key), "s"), "key")
	kind = spelling.Letters(kind)
	identifies := slices.ContainsFunc(strings.Fields(identified), func(word string) bool { return strings.HasSuffix(kind, word) })
	return !isKey || !identifies || config.NamesSecret(kind)
}

// text masks before it truncates, so that no start of a secret is left.
func (m *masker) text(text string) string {
	text = printable.Truncate(text, longestText+longestArgument)
	if m.ofConnection != nil {
		text = m.ofConnection(text)
	}
	text = printable.Truncate(config.RedactText(m.ofServers(text)), 2*longestText)
	if end := endOfSecretWord(text); end >= 0 {
		rest := strings.TrimLeft(text[end:], ` =:"'./`)
		if rest != "" {
			text = strings.TrimSuffix(text, rest) + masked
		}
	}
	return printable.Truncate(maskRandomWords(text), longestText)
}

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
}

// words yields the start and end of each run of the characters that belong to a word.
func words(text string, belongs func(rune) bool) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		end := 0
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !belongs(r) }) {
			start := end + strings.Index(text[end:], word)
			end = start + len(word)
			if !yield(start, end) {
				return
			}
		}
	}
}

// endOfSecretWord returns the position after the first word that announces a secret, or -1.
func endOfSecretWord(text string) int {
	previous := ""
	for start, end := range words(text, isWordCharacter) {
		word := strings.ToLower(text[start:end])
		isOurMask := strings.HasSuffix(text[:start], "[") && strings.HasPrefix(text[start:], "secret]")
		if !isOurMask && announcesSecret(previous, word, text[end:]) {
			return end
		}
		previous = word
	}
	return -1
}

// announcesSecret judges a word in lower case, given the word before it and the text after it.
func announcesSecret(previous, word, rest string) bool {
	switch word {
	case "bearer":
		return true
	case "by":
		return previous == "identified" // in SQL
	case "-u", "--user":
		credentials, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		return strings.Contains(credentials, ":")
	case "mysql", "mysqldump", "mariadb", "sshpass", "login", "mongo", "mongosh", "sqlcmd":
		return strings.Contains(strings.ToLower(rest), " -p")
	case "redis-cli":
		return strings.Contains(rest, " -a ")
	case "key", "keys", "auth", "pass", "pat", "sig", "pwd", "monkey", "bypass", "oauth":
		// These are ordinary words too, as in PRIMARY KEY and src/auth/main.go.
		isAssigned := strings.IndexAny(strings.TrimLeft(rest, ` "'`), "=:") == 0 || strings.HasPrefix(rest, " is ")
		return isAssigned || slices.Contains([]string{"api", "access", "private", "license", "ssh"}, previous)
	}
	return keyNamesSecret(word) && !isExtension(rest)
}

// isExtension recognizes the end of a file's name, as in token.go.
func isExtension(text string) bool {
	letters, hasDot := strings.CutPrefix(text, ".")
	return hasDot && letters != "" && len(letters) <= 4 && strings.TrimFunc(letters, unicode.IsLower) == ""
}

// maskRandomWords keeps the rest of a path or URL readable, unless all of it looks like base64.
func maskRandomWords(text string) string {
	isInBase64 := func(r rune) bool { return isWordCharacter(r) || r == '/' || r == '+' }
	text = maskWords(text, isInBase64, hasRandomCase)
	return maskWords(text, isWordCharacter, func(word string) bool {
		return config.LooksRandom(word) || hasRandomCase(word) || startsLikeToken(word)
	})
}

// startsLikeToken knows the prefixes that services give their tokens so that scanners find them.
func startsLikeToken(word string) bool {
	const prefixes = "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- xox xapp- sk- sk_ rk_ npm_ pypi- hf_ AKIA ASIA AIza eyJ"
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

func maskWords(text string, belongs func(rune) bool, isSecret func(string) bool) string {
	const shortestRandomWord = 16
	var out strings.Builder
	done := 0
	for start, end := range words(text, belongs) {
		if end-start >= shortestRandomWord && isSecret(text[start:end]) {
			out.WriteString(text[done:start] + masked)
			done = end
		}
	}
	return out.String() + text[done:]
}

// hasRandomCase reports whether both cases are common in a word. A name in camel case has few capitals.
func hasRandomCase(word string) bool {
	upper := 0
	lower := 0
	for _, r := range word {
		if unicode.IsUpper(r) {
			upper++
		} else if unicode.IsLower(r) {
			lower++
		}
	}
	isFilePath := strings.HasPrefix(word, "/")
	return !isFilePath && 3*upper >= len(word) && 5*lower >= len(word)
}
