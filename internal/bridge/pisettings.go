package bridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// withoutPiMCP switches off Pi's own MCP, which would otherwise be disabled for
// the gateway with a warning at every start.
const withoutPiMCP = "-builtin:mcp"

func isListedFirst(settings *jsonfile.Document) bool {
	entries := settings.Get("extensions").Items()
	return len(entries) > 0 && entries[0].Str == entry
}

// listFirst puts the bridge before every other extension, since Pi does not
// replay the events that those emit as they load.
func listFirst(settings *userFile) error {
	settings.noteCreated("extensions")
	unlist(settings.Document)
	return settings.Prepend(rawjson.Quote(entry), "extensions")
}

func unlist(settings *jsonfile.Document) {
	settings.RemoveFunc(settings.Get("extensions"), func(item jsonfile.Value) bool { return item.Str == entry })
}

// switchOff stops Pi from loading one of the user's extensions, and leaves it installed.
func switchOff(settings *userFile, dirs pi.Dirs, other pi.Extension) error {
	if other.Origin == pi.FromPath {
		return settings.appendTo("extensions", exclusion(dirs, other.Source))
	}
	if pi.IsSingleFile(other.Source) {
		return problem.Problem{
			File: settings.Path(), Message: "Pi cannot switch off " + other.Source + ", which is installed as a single file, so nothing was changed",
			Next: `take it out of "packages", as pi remove does, and install again`,
		}
	}
	for _, item := range settings.Get("packages").Items() {
		if pi.PackageSource(item) != other.Source || isOff(item) {
			continue
		}
		off, err := withFilter(item.Raw, "[]")
		if err != nil {
			return err
		}
		settings.note(edit{Kind: switchedOff, Path: []string{"packages"}, Former: item.Raw})
		return settings.ReplaceItem(item, off)
	}
	return nil
}

func isOff(item jsonfile.Value) bool {
	filter := item.Get("extensions")
	return filter.IsArray() && isEmpty(filter)
}

// switchBackOn undoes switchOff for the entry of "packages" that was former. It
// keeps what the user has changed since, such as the version.
func switchBackOn(settings *jsonfile.Document, former string) error {
	was := jsonfile.Value{Result: gjson.Parse(former)}
	source := pi.PackageSource(was)
	off := slices.DeleteFunc(settings.Get("packages").Items(), func(item jsonfile.Value) bool {
		return !isOff(item) || pi.ExtensionName(pi.PackageSource(item)) != pi.ExtensionName(source)
	})
	if len(off) == 0 {
		return nil // The user has removed it, or switched it on.
	}
	item := off[max(0, slices.IndexFunc(off, func(item jsonfile.Value) bool { return pi.PackageSource(item) == source }))]

	written, err := withFilter(former, "[]")
	switch {
	case err != nil:
		return err
	case sameJSON(item.Raw, written):
		return settings.ReplaceItem(item, former)
	case was.IsString() && len(item.Members()) == 2:
		return settings.ReplaceItem(item, item.Get("source").Raw)
	}
	on, err := withFilter(item.Raw, was.Get("extensions").Raw)
	if err != nil {
		return err
	}
	return settings.ReplaceItem(item, on)
}

// withFilter returns an entry of "packages" with filter as its "extensions", or
// with none if filter is empty. With "[]" a package loads no code, and keeps its
// skills, prompts and themes.
func withFilter(item, filter string) (string, error) {
	if strings.HasPrefix(item, `"`) {
		item = `{"source": ` + item + `}`
	}
	d, err := jsonfile.Parse(pi.SettingsFile, []byte(item))
	switch {
	case err != nil:
	case filter == "":
		d.Delete("extensions")
	default:
		err = d.Set(filter, "extensions")
	}
	return d.Content(), err
}

// exclusion returns the entry that leaves out a file or a folder. Pi matches
// it against paths from the agent directory and against absolute ones.
func exclusion(dirs pi.Dirs, source string) string {
	path := filepath.Join(dirs.Agent, source)
	if filepath.IsAbs(source) || strings.HasPrefix(source, "~") {
		path, _ = pi.Abs(source) // Without a home directory, Pi cannot find it either.
	}
	pattern := path
	if inside, err := filepath.Rel(dirs.Agent, path); err == nil && filepath.IsLocal(inside) {
		pattern = inside
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "!" + filepath.ToSlash(pattern) + "/**"
	}
	return "-" + filepath.ToSlash(pattern)
}

// namesAdapter reports whether the edit switched pi-mcp-adapter off.
func (e edit) namesAdapter() bool {
	source := pi.PackageSource(jsonfile.Value{Result: gjson.Parse(e.Former)})
	if e.Kind == appended {
		source = strings.TrimLeft(gjson.Parse(e.Value).Str, "!-")
	}
	return e.File == pi.SettingsFile && pi.ExtensionName(source) == mcpAdapter
}
