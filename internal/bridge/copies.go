package bridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/version"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Pi can load several copies of the bridge: the installed one, the npm package,
// and the one that "subagents run" passes with -e. The first to load serves, and
// the others stand by. extension/copies.ts has the other half of this.

// PackageName is the name of the npm package.
const PackageName = "@extensionsettings/" + Name

// An Origin says which copy of the bridge asks for a plan.
type Origin string

// The origins.
const (
	FromInstall Origin = "install" // the copy that [Install] wrote
	FromPackage Origin = "package"
	FromStandby Origin = "standby" // the package, when another copy serves
	FromShell   Origin = "shell"   // the copy that [WriteForShell] wrote
)

// WritePackage puts the npm package's bridge into dir.
func WritePackage(dir string) error { return write(dir, FromPackage, "") }

// WriteForShell returns the entry of a bridge that runs this very binary, for Pi's -e.
func WriteForShell(dirs pi.Dirs) (string, error) {
	binary, err := executable()
	if err != nil {
		return "", err
	}
	if err := upgradeOldEntry(dirs); err != nil {
		return "", err
	}
	if _, err := settle(dirs); err != nil {
		return "", err
	}
	dir := dirs.Own("bridge").Path
	return filepath.Join(dir, entryName), write(dir, FromShell, binary)
}

// A piPackage is the npm package as Pi's settings list it.
type piPackage struct {
	pi.Extension
	// folder holds the package and its dependencies.
	folder  string
	version string
}

// packages returns the copies of the npm package that are in Pi's settings and on disk.
func packages(ws *workspace.Workspace) []piPackage {
	var found []piPackage
	for _, extension := range ws.Extensions(pi.Args{}) {
		if extension.Origin != pi.FromPackages {
			continue
		}
		base := ws.Agent
		if extension.InProject {
			base = ws.Local("").Path
		}
		folder := ws.Env.ExpandHome(extension.Source)
		manifestPath := "package.json"
		if strings.HasPrefix(extension.Source, "npm:") {
			if extension.Name != Name {
				continue
			}
			folder = filepath.Join("npm", "node_modules")
			manifestPath = filepath.Join(PackageName, manifestPath)
		}
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(base, folder)
		}
		manifest, _ := jsonfile.Read(textfile.File{Path: filepath.Join(folder, manifestPath)}) // Pi cannot load it either.
		if manifest.Get("name").Str == PackageName {
			found = append(found, piPackage{extension, folder, manifest.Get("version").Str})
		}
	}
	return found
}

// PackageSource returns what names the npm package to pi remove, or "" if Pi's settings do not list it.
func PackageSource(ws *workspace.Workspace) string {
	found := packages(ws)
	if len(found) == 0 {
		return ""
	}
	if strings.HasPrefix(found[0].Source, "npm:") {
		return found[0].Source
	}
	return found[0].folder // The settings have a path from their own folder.
}

// OtherVersions returns a note for each copy of the npm package in Pi whose version is not this binary's.
func OtherVersions(ws *workspace.Workspace) (notes []problem.Problem) {
	for _, p := range packages(ws) {
		if p.version != version.String() {
			notes = append(notes, problem.Problem{
				Message: "this command is version " + version.String() + ", and the package in Pi is version " + p.version,
				Next:    "update the older one, with pi update --extensions or npm install -g " + PackageName,
			})
		}
	}
	return notes
}

// LoadsOldBridge reports whether a Pi with these arguments loads a bridge from
// before version 0.3.0. Such a bridge neither stands by nor says that it serves.
func LoadsOldBridge(ws *workspace.Workspace, args pi.Args) bool {
	return oldBinary(ws.Dirs) != "" && slices.ContainsFunc(ws.Extensions(args), func(extension pi.Extension) bool {
		return extension.Origin == pi.FromPath && extension.Name == Name
	})
}

// oldBinary returns the path that a bridge from before version 0.3.0 has in its entry, or "".
func oldBinary(dirs pi.Dirs) string {
	text, _ := os.ReadFile(Entry(dirs)) // There may be no bridge.
	_, rest, _ := strings.Cut(string(text), "const installed = { binary: ")
	return gjson.Parse(rest).Str
}

// upgradeOldEntry replaces the entry of a bridge from before version 0.3.0. The
// other files stay until the entry next loads, since a running Pi may still import them.
func upgradeOldEntry(dirs pi.Dirs) error {
	return textfile.Transact(func(tx *textfile.Tx) error {
		binary := oldBinary(dirs)
		if binary == "" {
			return nil
		}
		changes, err := changeBinaryList(tx, dirs, func(list *binaryList) error {
			list.Paths = prefer(list.Paths, binary)
			list.Stamps = nil
			return nil
		})
		if err != nil {
			return err
		}
		bridge, err := outdatedFiles(dirs.Global(folder).Path, FromInstall, "")
		if err != nil {
			return err
		}
		return append(changes, bridge[len(bridge)-1]).write(tx)
	})
}

// Adopt makes an installed bridge run this binary from its next load on, if the
// binary belongs to a package in the user's own settings. A package that is only
// tried with -e, or that a project lists, changes nothing. It returns what to tell the user.
func Adopt(ws *workspace.Workspace) (notices []string, err error) {
	if _, err := os.Stat(Entry(ws.Dirs)); err != nil {
		return nil, nil //nolint:nilerr // No bridge is installed.
	}
	binary, err := executable()
	if err != nil {
		return nil, err
	}
	isUsersPackage := slices.ContainsFunc(packages(ws), func(p piPackage) bool {
		_, inside := paths.Below(p.folder, binary)
		return inside && !p.InProject
	})
	if !isUsersPackage {
		return nil, nil
	}
	if err := upgradeOldEntry(ws.Dirs); err != nil {
		return nil, err
	}
	err = textfile.Transact(func(tx *textfile.Tx) error {
		changes, err := changeBinaryList(tx, ws.Dirs, func(list *binaryList) error {
			list.Packages = prefer(list.Packages, binary)
			return nil
		})
		if err != nil || len(changes) == 0 {
			return err
		}
		if outdated, _ := outdatedFiles(ws.Global(folder).Path, FromInstall, ""); len(outdated) > 0 {
			notices = []string{"extension-settings " + version.String() + " from the npm package takes over at the next start or /reload."}
		}
		return changes.write(tx)
	})
	return notices, err
}
