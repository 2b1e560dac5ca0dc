package printable

import (
	"runtime"
	"strings"
	"unicode"
)

// ShellArgument returns text as this system's shells must be given it, and not
// as a flag, for a command that a message suggests.
func ShellArgument(text string) string {
	quoted := text
	switch {
	case !strings.ContainsFunc(text, needsQuotes):
	case runtime.GOOS == "windows":
		quoted = quoteForWindows(text)
	default:
		quoted = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	if strings.HasPrefix(text, "-") {
		return "-- " + quoted
	}
	return quoted
}

func needsQuotes(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/", r)
}

// quoteForWindows uses double quotes, the only kind that cmd, PowerShell and Git
// Bash all know. They share no escape, so a character that one of them would act
// on is replaced. The user must then type that character, but pasting runs nothing else.
func quoteForWindows(text string) string {
	active := "\"$`“”„"
	if strings.Count(text, "%") > 1 {
		active += "%"
	}
	text = strings.Map(func(r rune) rune {
		if strings.ContainsRune(active, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	finalBackslashes := text[len(strings.TrimRight(text, `\`)):] // They would escape the closing quote.
	return `"` + text + finalBackslashes + `"`
}
