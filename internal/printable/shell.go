package printable

import "strings"

// ShellArgument returns text as a POSIX shell must be given it, and not as a
// flag, for a command that a message suggests.
func ShellArgument(text string) string {
	quoted := text
	if strings.ContainsFunc(text, needsQuotes) {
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
