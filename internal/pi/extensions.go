package pi

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// SettingsFile is the name of Pi's own settings, in both scopes.
const SettingsFile = "settings.json"

// An Origin says how an extension comes to be loaded.
type Origin int

// The origins.
const (
	FromPackages Origin = iota // an entry of "packages" in settings.json
	FromPath                   // an entry of "extensions", or a child of that folder
	FromFlag                   // -e
)

// An Extension is one that Pi is configured to load.
type Extension struct {
	// Name has no scope, version, folder or file ending: "pi-mcp-adapter".
	Name string
	// Source is as the user wrote it, or a path from the settings' folder.
	Source    string
	Origin    Origin
	InProject bool
}

// Extensions returns the extensions that a Pi with these arguments would load, except
// its built-in extensions.
func (d Dirs) Extensions(args Args, withProject bool) []Extension {
	var extensions []Extension
	for _, source := range args.Extensions {
		extensions = append(extensions, Extension{Name: ExtensionName(source), Source: source, Origin: FromFlag})
	}
	if args.NoExtensions {
		return extensions
	}
	extensions = append(extensions, configuredBy(d.Global(SettingsFile))...)
	if withProject {
		extensions = append(extensions, configuredBy(d.Local(SettingsFile))...)
	}
	return extensions
}

func configuredBy(file textfile.File) []Extension {
	settings, _ := jsonfile.Read(file) // Pi reports a malformed file, and takes nothing from it either.
	var extensions []Extension
	add := func(source string, origin Origin) {
		name := ExtensionName(source)
		if origin == FromPath {
			name = cmp.Or(packageNameIn(locate(source, file)), name)
		}
		extensions = append(extensions, Extension{name, source, origin, file.Project != ""})
	}
	for _, entry := range settings.Get("packages").Items() {
		filter := entry.Get("extensions")
		if !filter.IsArray() || slices.ContainsFunc(filter.Items(), includes) || IsSingleFile(PackageSource(entry)) {
			add(PackageSource(entry), FromPackages)
		}
	}
	var sources, excluded []string
	for _, entry := range settings.Get("extensions").Items() {
		if includes(entry) {
			sources = append(sources, strings.TrimPrefix(entry.Str, "+"))
		} else {
			excluded = append(excluded, ExtensionName(entry.Str[1:]))
		}
	}
	for _, folder := range append(slices.Clone(sources), "extensions") {
		place := locate(folder, file)
		children, _ := os.ReadDir(place) // It need not exist, or be a folder.
		for _, child := range children {
			if (folder == "extensions" || !holdsCode(place)) && holdsCode(filepath.Join(place, child.Name())) {
				sources = append(sources, path.Join(filepath.ToSlash(folder), child.Name()))
			}
		}
	}
	for _, source := range sources {
		if !slices.Contains(excluded, ExtensionName(source)) {
			add(source, FromPath)
		}
	}
	return extensions
}

// locate returns the place of a path that is written in a settings file.
func locate(written string, settings textfile.File) string {
	home, _ := os.UserHomeDir() // Without one, a ~ stays as it is.
	written = paths.ExpandHome(written, home)
	if filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(filepath.Dir(settings.Path), written)
}

// packageNameIn returns the name of the Pi package that was copied to a folder of any name, or "".
func packageNameIn(folder string) string {
	manifest, _ := jsonfile.Read(textfile.File{Path: filepath.Join(folder, "package.json")}) // Most have none.
	name := ExtensionName(manifest.Get("name").Str)
	if !strings.HasPrefix(name, "pi-") {
		return ""
	}
	return name
}

// IsSingleFile reports whether a package's source is a file. Pi loads that whatever its entry's filter says.
func IsSingleFile(source string) bool {
	isCode := filepath.Ext(source) == ".ts" || filepath.Ext(source) == ".js"
	return isCode && !strings.HasPrefix(source, "npm:") && !strings.HasPrefix(source, "git:") && !strings.Contains(source, "://")
}

// holdsCode reports whether an entry of the extensions folder is an extension, and not a
// folder of configuration.
func holdsCode(child string) bool {
	if ending := filepath.Ext(child); ending == ".ts" || ending == ".js" {
		return true
	}
	return slices.ContainsFunc([]string{"index.ts", "index.js", "package.json"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(child, name))
		return err == nil
	})
}

func includes(pattern jsonfile.Value) bool {
	return !strings.HasPrefix(pattern.Str, "-") && !strings.HasPrefix(pattern.Str, "!")
}

// PackageSource returns the source of an entry of "packages", in either form.
func PackageSource(entry jsonfile.Value) string {
	if entry.IsObject() {
		return entry.Get("source").Str
	}
	return entry.Str
}

// ExtensionName returns the name in a package source or an extension's path.
func ExtensionName(source string) string {
	source = filepath.ToSlash(source)
	for {
		source = strings.TrimRight(source, "/")
		folder, name := path.Split(source)
		name = strings.TrimPrefix(name, "npm:")
		if version := strings.IndexAny(name, "@#"); version > 0 {
			name = name[:version]
		}
		for _, ending := range []string{".ts", ".js", ".git"} {
			name = strings.TrimSuffix(name, ending)
		}
		if folder == "" || !slices.Contains([]string{"index", "src", "dist", "**"}, name) {
			return name
		}
		source = folder
	}
}
