// Package permsys holds what is known about pi-permission-system, the extension
// whose policy files we share and beside which the gate usually runs.
//
// It keeps to what holds in both version 20.7 and version 42. The extension's
// events and service are in the bridge's consent.ts, since only Pi can reach them.
package permsys

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const (
	// Name is the extension's name, as [pi.ExtensionName] gives it.
	Name = "pi-permission-system"

	// PolicyFile is the path of its policy, from the agent directory or a project's .pi.
	PolicyFile = "extensions/" + Name + "/config.json"

	// MaxReason is the greatest [Length] that it accepts for the reason of a deny.
	MaxReason = 500
)

// Length returns the length of text as JavaScript counts it.
func Length(text string) int { return len(utf16.Encode([]rune(text))) }

// Among reports whether it is one of the extensions.
func Among(extensions []pi.Extension) bool {
	return slices.ContainsFunc(extensions, func(x pi.Extension) bool { return x.Name == Name })
}

// IsSurface reports whether a key of "permission" is one of Pi's own tools, or
// another thing that is not an MCP tool and that the extension has rules for.
func IsSurface(key string) bool {
	return names.IsBuiltIn(key) || key == "path" || key == "external_directory" || key == "skill" || isReserved(key)
}

// isReserved reports whether key starts like path_read or
// external_directory_write. Later versions reject a file with any other such key.
func isReserved(key string) bool {
	return strings.HasPrefix(key, "path_") || strings.HasPrefix(key, "external_directory_")
}

// ErrLostRule is in the problem of an agent's rule that the extension would not enforce.
var ErrLostRule = errors.New(Name + " would lose a rule")

// FindsFrontMatter reports whether the extension sees the front matter of an agent's file.
func FindsFrontMatter(file textfile.Text) bool {
	return !file.Marked && (strings.HasPrefix(file.Content, "---\n") || strings.HasPrefix(file.Content, "---\r\n"))
}

// ReadLine returns what the extension makes of one line of front matter. It is no YAML
// parser: it cuts at the first colon, and knows no comments, braces or aliases.
func ReadLine(line string) (key, value string) {
	key, value, _ = strings.Cut(line, ":")
	return unquote(key), unquote(value)
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > 1 && text[0] == text[len(text)-1] && strings.ContainsRune(`"'`, rune(text[0])) {
		return text[1 : len(text)-1]
	}
	return text
}

// longestPreview is how much of a call's arguments, as JSON, every version's
// dialog shows unless it is configured to show less.
const longestPreview = 200

// DialogCovers reports whether a person who answers the extension's dialog for
// a call has seen all of its arguments, which are compact JSON.
func DialogCovers(dirs pi.Dirs, arguments []byte) bool {
	limit := longestPreview
	for _, file := range []textfile.File{dirs.Global(PolicyFile), dirs.Local(PolicyFile)} {
		policy, _ := jsonfile.Read(file) // The extension takes nothing from a malformed file either.
		if len(policy.Get("authorizerChain").Items()) > 0 {
			return false // A program may answer in the person's place.
		}
		for _, key := range []string{"toolInputPreviewMaxLength", "promptFieldMaxWidth"} {
			if setting := policy.Get(key); setting.IsNumber() && setting.Num < float64(limit) {
				limit = int(setting.Num)
			}
		}
	}
	text := string(arguments)
	invisible := func(r rune) bool { return !unicode.IsPrint(r) || unicode.Is(unicode.Variation_Selector, r) }
	return Length(text) <= limit && !strings.ContainsFunc(text, invisible)
}
