package config

import (
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A reference is one mention of a variable in a value.
type reference struct {
	written  string
	name     string
	fallback string
	// hasFallback tells ${VAR:-} from ${VAR}.
	hasFallback bool
}

// expand replaces each reference in text with what value returns for it. What
// it puts in is not looked at again, so a variable's value stays text.
func expand(text string, value func(reference) string) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(text, "${")
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		if ref, ok := cutReference(text[at:]); ok {
			out.WriteString(value(ref))
			text = text[at+len(ref.written):]
		} else {
			out.WriteByte(text[at])
			text = text[at+1:]
		}
	}
}

// cutReference reads the reference that text starts with, if there is one.
func cutReference(text string) (reference, bool) {
	for _, opening := range [...]string{"${env:", "{env:", "${", "$env:"} {
		rest, ok := strings.CutPrefix(text, opening)
		name := rest[:nameLength(rest)]
		if !ok || name == "" {
			continue
		}
		ref, end := reference{name: name}, len(opening)+len(name)
		switch rest = text[end:]; {
		case opening == "$env:":
		case strings.HasPrefix(rest, "}"):
			end++
		case strings.HasPrefix(rest, ":-"):
			closing := closingBrace(rest)
			if closing < 0 {
				continue
			}
			ref.fallback, ref.hasFallback = rest[len(":-"):closing], true
			end += closing + 1
		default:
			continue
		}
		ref.written = text[:end]
		return ref, true
	}
	return reference{}, false
}

func nameLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && (c|0x20)-'a' >= 26 && (i == 0 || c-'0' > 9) {
			return i
		}
	}
	return len(text)
}

// maxFallback bounds the search for a default's end, and with it how deeply
// defaults can nest.
const maxFallback = 4096

func closingBrace(text string) int {
	depth := 0
	for i := range min(len(text), maxFallback) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// lookup returns a variable of the environment, or else one of those that
// editors define for their MCP files.
func lookup(name string, env workspace.Env, project string) (string, bool) {
	if value, ok := env.Lookup(name); ok {
		return value, true
	}
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		return project, true
	case "workspaceFolderBasename":
		return filepath.Base(project), true
	case "pathSeparator":
		return string(filepath.Separator), true
	case "userHome":
		return env.Home(), env.Home() != ""
	}
	return "", false
}
