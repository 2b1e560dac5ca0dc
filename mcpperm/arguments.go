package mcpperm

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// This file compares a call's arguments with NAME=GLOB. The match is certain if
// the argument is there and every value is exactly what the glob says. It is
// possible if any value is, in any way in which a server might read it.

const (
	// maxArgumentDepth bounds the work of reading arguments, which grows with their depth.
	maxArgumentDepth = 64
	// maxPath is the longest path whose links are followed, as on Linux.
	maxPath = 4096
)

// arguments are a call's. They are read at the first condition that needs them.
type arguments struct {
	read      func() argumentValues
	folders   func() []string
	workspace *workspace.Workspace
}

type argumentValues struct {
	values []argumentValue
	// fault says why servers might read the arguments differently from us.
	fault string
}

// An argumentValue is a string, number or boolean somewhere in the arguments.
type argumentValue struct {
	// name has the keys that lead to it, with dots between them.
	name, text string
	// derived marks text that a server may make of a value: a key, a number
	// written another way, or what is inside JSON that was sent as a string.
	derived bool
}

func newArguments(raw json.RawMessage, folders func() []string, ws *workspace.Workspace) *arguments {
	if folders == nil {
		folders = func() []string { return []string{ws.Project} }
	}
	return &arguments{workspace: ws, folders: sync.OnceValue(folders), read: sync.OnceValue(func() (v argumentValues) {
		if text := rawjson.String(raw); rawjson.Valid(text) && gjson.Parse(text).IsObject() {
			v.add("", gjson.Parse(text), 0, false)
		} else {
			v.fault = "the arguments are not a JSON object"
		}
		return v
	})}
}

func (v *argumentValues) add(name string, value gjson.Result, depth int, derived bool) {
	switch {
	case depth > maxArgumentDepth:
		v.fault = fmt.Sprintf("the arguments are nested more than %d levels deep", maxArgumentDepth)
	case value.IsArray():
		for _, item := range value.ForEach {
			v.add(name, item, depth+1, derived)
		}
	case value.IsObject():
		v.addMembers(name, value, depth, derived)
	case value.Type == gjson.String:
		v.values = append(v.values, argumentValue{name, value.Str, derived})
		if inner := gjson.Parse(value.Str); !derived && inner.Type == gjson.JSON && rawjson.Valid(value.Str) {
			var nested argumentValues // A fault in there is the content's, and not the call's.
			nested.add(name, inner, depth+1, true)
			v.values = append(v.values, nested.values...)
		}
	case value.Type == gjson.Number:
		v.values = append(v.values, argumentValue{name, value.Raw, derived})
		if plain := strconv.FormatFloat(value.Num, 'f', -1, 64); plain != value.Raw {
			v.values = append(v.values, argumentValue{name, plain, true})
		}
	case value.IsBool():
		v.values = append(v.values, argumentValue{name, value.Raw, derived})
	}
}

func (v *argumentValues) addMembers(name string, object gjson.Result, depth int, derived bool) {
	seen := map[string]bool{}
	for key, value := range rawjson.Members(object) {
		folded := foldCase(key)
		if seen[folded] {
			v.fault = fmt.Sprintf("the key %.100q is repeated in the arguments", key)
		}
		seen[folded] = true
		if depth > 0 {
			v.values = append(v.values, argumentValue{name, key, true})
			key = printable.Truncate(name, maxPattern) + "." + key
		}
		v.add(key, value, depth+1, derived)
	}
}

func foldCase(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// foldText makes all letter cases alike, and every run of white space one space.
func foldText(text string) string {
	var folded strings.Builder
	folded.Grow(len(text))
	previous := 'x'
	for _, r := range text {
		if unicode.IsSpace(r) || r == '\ufeff' {
			r = ' '
		}
		if r != ' ' || previous != ' ' {
			folded.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
		}
		previous = r
	}
	return folded.String()
}

// selects reports whether a condition's NAME names the value or an object around it.
func selects(pattern, name string) bool {
	return names.Match(pattern, name) || names.Match(pattern+".*", name)
}

func (a *arguments) match(name, glob string) match {
	exactly, loosely := a.comparers(glob)
	// Some servers read keys in any case, so values under those must match too.
	foldedName, found, all, possible := foldCase(name), false, true, false
	for _, v := range a.read().values {
		if !selects(foldedName, foldCase(v.name)) {
			continue
		}
		exact := all && !v.derived && exactly(v.text)
		if !v.derived {
			found, all = found || selects(name, v.name), exact
		}
		possible = possible || exact || loosely(v.text)
	}
	switch {
	case found && all:
		return certainMatch
	case possible:
		return possibleMatch
	}
	return noMatch
}

// comparers returns the two ways of comparing a value with glob.
func (a *arguments) comparers(glob string) (exactly, loosely func(value string) bool) {
	folded := foldText(glob)
	asText := func(value string) bool {
		value = foldText(value)
		return names.Match(folded, value) || names.Match(folded, strings.TrimSpace(value))
	}
	if !isPath(glob) {
		return func(value string) bool { return value == glob || names.Match(glob, value) && !hasParentSegment(value) }, asText
	}
	written := a.pathGlob(glob)
	resolved := pathGlob{followLinks(written.folder), written.rest}
	exactly = func(value string) bool {
		value = a.workspace.Env.ExpandHome(value)
		// Programs differ on whether ".." comes before links or after, so both must lead inside.
		return filepath.IsAbs(value) && len(value) <= maxPath &&
			resolved.has(followLinks(value), sameText) && resolved.has(followLinks(filepath.Clean(value)), sameText)
	}
	loosely = func(value string) bool {
		return asText(value) || slices.ContainsFunc(a.pathsFor(value), func(path string) bool {
			return written.has(path, foldText) || resolved.has(path, foldText)
		})
	}
	return exactly, loosely
}

func sameText(text string) string { return text }

func isPath(glob string) bool {
	return strings.HasPrefix(glob, "/") || strings.HasPrefix(glob, "~/") || strings.HasPrefix(glob, "./") || filepath.IsAbs(glob)
}

func hasParentSegment(text string) bool {
	return strings.Contains(text, "..") && slices.Contains(strings.FieldsFunc(text, isSeparator), "..")
}

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

// A pathGlob is an absolute path with no wildcard, and the pattern for what
// follows it. Apart, a "*" in the name of the home or the project stays text.
type pathGlob struct{ folder, rest string }

func (a *arguments) pathGlob(glob string) pathGlob {
	g := pathGlob{folder: glob}
	if wildcard := strings.IndexAny(glob, names.Wildcards); wildcard >= 0 {
		end := strings.LastIndexFunc(glob[:wildcard], isSeparator) + 1
		g = pathGlob{glob[:end], filepath.ToSlash(glob[end:])}
	}
	if strings.HasPrefix(g.folder, "./") {
		g.folder = filepath.Join(a.workspace.Project, g.folder)
	}
	g.folder = filepath.Clean(a.workspace.Env.ExpandHome(g.folder))
	return g
}

// has reports whether an absolute, clean path matches. DIR/* covers DIR itself.
func (g pathGlob) has(path string, fold func(string) string) bool {
	folder := strings.TrimSuffix(fold(filepath.ToSlash(g.folder)), "/") + "/"
	below, inside := strings.CutPrefix(strings.TrimSuffix(fold(filepath.ToSlash(path)), "/")+"/", folder)
	rest := fold(g.rest)
	return inside && (names.Match(rest, strings.TrimSuffix(below, "/")) || strings.HasSuffix(rest, "/*") && names.Match(rest, below))
}

// pathsFor returns every file that a server might take value for.
func (a *arguments) pathsFor(value string) []string {
	value = strings.TrimSpace(value)
	if address, err := url.Parse(value); err == nil && address.Scheme == "file" {
		value = address.Path
	}
	written := []string{a.workspace.Env.ExpandHome(value)}
	if !filepath.IsAbs(written[0]) {
		written = nil
		for _, folder := range a.folders() {
			written = append(written, folder+string(filepath.Separator)+value)
		}
	}
	var paths []string
	for _, path := range written {
		cleaned := filepath.Clean(path)
		paths = names.AppendNew(paths, cleaned, followLinks(cleaned), followLinks(path))
	}
	return paths
}

// followLinks returns the file that the system would open, which need not exist.
// Each ".." counts from where the links before it have led.
func followLinks(path string) string {
	if len(path) > maxPath {
		return filepath.Clean(path)
	}
	before, after, found := strings.Cut(filepath.ToSlash(path)+"/", "/../")
	resolved, err := textfile.Resolve(filepath.Clean(before + "/"))
	if err != nil {
		resolved = filepath.Clean(before + "/") // The server cannot open it either.
	}
	if !found {
		return resolved
	}
	return followLinks(filepath.Dir(resolved) + "/" + after)
}
