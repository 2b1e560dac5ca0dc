// Pack lays out the npm packages. It runs in the root of the repository.
//
//	pack DIR [GOOS/GOARCH=BINARY]...
//
// DIR gets the package that Pi loads, and DIR/node_modules a package for each
// binary. So DIR works as it is, and npm pack makes a tarball of each package.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/version"
)

type object = map[string]any

// inNode spells a GOOS or a GOARCH as Node does.
var inNode = strings.NewReplacer("windows", "win32", "amd64", "x64")

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: pack DIR GOOS/GOARCH=BINARY...")
	}
	if err := pack(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func pack(dir string, binaries []string) error {
	children, _ := os.ReadDir(dir) // It need not exist.
	earlier, _ := jsonfile.Read(textfile.File{Path: filepath.Join(dir, "package.json")})
	if len(children) > 0 && earlier.Get("name").Str != bridge.PackageName {
		return fmt.Errorf("%s holds other files; name a new or empty folder", dir)
	}
	dependencies := object{}
	for _, argument := range binaries {
		system, binary, _ := strings.Cut(argument, "=")
		name, err := packBinary(dir, system, binary)
		if err != nil {
			return err
		}
		dependencies[name] = version.String()
	}
	return errors.Join(
		writeManifest(dir, bridge.PackageName, object{
			"description":          "Settings, MCP servers, MCP permissions and subagents for the Pi coding agent",
			"keywords":             []string{"pi-package", "mcp", "subagents"},
			"bin":                  object{bridge.Name: "command.cjs"},
			"pi":                   object{"extensions": []string{"./extension/index.ts"}},
			"optionalDependencies": dependencies,
			// Pi supplies these. They are optional so that npm install -g does not fetch a second Pi.
			"peerDependencies":     forPiPackages("*"),
			"peerDependenciesMeta": forPiPackages(object{"optional": true}),
		}),
		bridge.WritePackage(filepath.Join(dir, "extension")),
		copyFile("npm/command.cjs", dir, 0o755),
		copyFile("README.md", dir, 0o644),
		copyFile("CHANGELOG.md", dir, 0o644),
		os.RemoveAll(filepath.Join(dir, "docs")),
		os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs")),
	)
}

func forPiPackages(value any) object {
	return object{"@earendil-works/pi-ai": value, "@earendil-works/pi-coding-agent": value, "@earendil-works/pi-tui": value}
}

func packBinary(dir, system, binary string) (name string, err error) {
	platform, arch, _ := strings.Cut(inNode.Replace(system), "/")
	name = bridge.PackageName + "-" + platform + "-" + arch
	dir = filepath.Join(dir, "node_modules", name)
	return name, errors.Join(
		writeManifest(dir, name, object{
			"description":     "The binary of " + bridge.PackageName + " for " + platform + " on " + arch,
			"os":              []string{platform},
			"cpu":             []string{arch},
			"preferUnplugged": true, // Yarn would otherwise leave the binary in a zip file.
		}),
		copyFile(binary, dir, 0o755),
	)
}

// writeManifest starts a package in dir, with its package.json and the licence.
func writeManifest(dir, name string, fields object) error {
	fields["name"] = name
	fields["version"] = version.String()
	fields["license"] = "MIT"
	text, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return err
	}
	manifest := textfile.File{Path: filepath.Join(dir, "package.json")}
	return errors.Join(manifest.Write(string(text)+"\n"), copyFile("LICENSE", dir, 0o644))
}

func copyFile(file, dir string, mode fs.FileMode) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	target := filepath.Join(dir, filepath.Base(file))
	_ = os.Remove(target) // A binary that is running can be removed, but not overwritten.
	return os.WriteFile(target, data, mode)
}
