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
	// bare marks $VAR.
	bare bool
}

// shortForms are the forms without braces that count in a value.
type shortForms struct {
	variables bool // $VAR
	escapes   bool // $$ and $!, which stand for $ and !
}

// expand replaces each reference in text with what value returns for it. What
// it puts in is not looked at again, so a variable's value stays text.
func expand(text string, forms shortForms, value func(reference) string) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(text, "${")
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		ref, ok := cutReference(text[at:])
		short := forms.variables && text[at] == '$'
		rest := text[at+1:]
		if name := rest[:nameLength(rest)]; !ok && short && name != "" {
			ref = reference{written: "$" + name, name: name, bare: true}
			ok = true
		}
		switch {
		case ok:
			out.WriteString(value(ref))
			text = text[at+len(ref.written):]
		case short && forms.escapes && (strings.HasPrefix(rest, "$") || strings.HasPrefix(rest, "!")):
			out.WriteByte(rest[0])
			text = rest[1:]
		default:
			out.WriteByte(text[at])
			text = rest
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
		ref := reference{name: name}
		end := len(opening) + len(name)
		rest = text[end:]
		switch {
		case opening == "$env:":
		case strings.HasPrefix(rest, "}"):
			end++
		case strings.HasPrefix(rest, ":-"):
			closing := closingBrace(rest)
			if closing < 0 {
				continue
			}
			ref.fallback = rest[len(":-"):closing]
			ref.hasFallback = true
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
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// editorVariables returns the variables that editors define for their MCP files.
func editorVariables(ws *workspace.Workspace) map[string]string {
	return map[string]string{
		"workspaceFolder": ws.Project, "workspaceRoot": ws.Project, "CLAUDE_PROJECT_DIR": ws.Project,
		"workspaceFolderBasename": filepath.Base(ws.Project), "pathSeparator": string(filepath.Separator), "userHome": ws.Env.Home(),
	}
}

// lookup returns a variable of the environment, or else an editor's.
func lookup(name string, ws *workspace.Workspace) (string, bool) {
	if value, ok := ws.Env.Lookup(name); ok {
		return value, true
	}
	value := editorVariables(ws)[name]
	return value, value != ""
}
