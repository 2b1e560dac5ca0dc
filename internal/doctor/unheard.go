package doctor

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	registerEvent = "pi-extension-settings:register"
	readyEvent    = "extension-settings:ready"

	// These bound the whole search. Pi's start waits for it, and a project that
	// nobody trusts yet can name any folder as an extension.
	maxEntries = 3000
	maxBytes   = 16 << 20
)

// Unheard returns a problem for each extension whose registration the bridge misses: Pi
// loads it before the bridge, and it emits its registration only once. Pi does not
// replay events, so the only way to find such an extension is to search its source.
func Unheard(ws *workspace.Workspace, args pi.Args) []problem.Problem {
	extensions := ws.Extensions(args)
	slices.SortStableFunc(extensions, func(a, b pi.Extension) int { return cmp.Compare(loadRank(a), loadRank(b)) })
	place := slices.IndexFunc(extensions, func(e pi.Extension) bool { return isBridge(ws, e) })
	if place < 0 {
		return nil
	}
	var problems []problem.Problem
	var search sourceSearch
	for _, extension := range extensions[:place] {
		p, found := search.findRegistration(locate(ws, extension))
		if !found || extension.Name == "pi-extension-settings" {
			continue
		}
		p.Message = fmt.Sprintf("Pi loads %s before extension-settings, so the settings that it registers while loading are missed",
			extension.Name)
		p.Next = putBridgeFirst(ws, extensions[place], extension) + ", or have the extension register again on the event " + readyEvent
		problems = append(problems, p)
	}
	return problems
}

// loadRank orders extensions as Pi loads them. Within a rank, Pi keeps the order of the list.
func loadRank(extension pi.Extension) int {
	switch {
	case extension.Origin == pi.FromFlag:
		return 0
	case extension.Origin == pi.FromPath && extension.InProject:
		return 1
	case extension.Origin == pi.FromPath:
		return 2
	case extension.InProject:
		return 3
	}
	return 4
}

func isBridge(ws *workspace.Workspace, extension pi.Extension) bool {
	if extension.Name == bridge.Name {
		return true
	}
	// A package from a folder can have any name.
	manifest, _ := jsonfile.Read(textfile.File{Path: filepath.Join(locate(ws, extension), "package.json")})
	return strings.HasSuffix(manifest.Get("name").Str, "/"+bridge.Name)
}

// putBridgeFirst returns the command that makes Pi load the bridge before an extension.
func putBridgeFirst(ws *workspace.Workspace, ours, earlier pi.Extension) string {
	// Nothing in the global settings comes before -e or a project's own extensions.
	isBeyondInstall := earlier.Origin == pi.FromFlag || earlier.Origin == pi.FromPath && earlier.InProject
	if isBeyondInstall || ours.Origin == pi.FromFlag {
		return "start Pi with -e " + printable.ShellArgument(locate(ws, ours)) + " before any other -e"
	}
	if name, isFromNPM := strings.CutPrefix(ours.Source, "npm:"); isFromNPM {
		return "run npx " + printable.ShellArgument(name) + " install"
	}
	return "run extension-settings install"
}

// locate returns the file or folder in which Pi keeps an extension.
func locate(ws *workspace.Workspace, extension pi.Extension) string {
	base := ws.Agent
	if extension.Origin == pi.FromFlag {
		base = ws.Project
	} else if extension.InProject {
		base = ws.Local("").Path
	}
	source := extension.Source
	switch {
	case strings.HasPrefix(source, "npm:"):
		return filepath.Join(base, "npm", "node_modules", withoutVersion(strings.TrimPrefix(source, "npm:")))
	case strings.HasPrefix(source, "git:"), strings.Contains(source, "://"):
		for _, prefix := range []string{"git://", "git:", "https://", "http://", "ssh://", "git@"} {
			source = strings.TrimPrefix(source, prefix)
		}
		repository := strings.TrimSuffix(withoutVersion(source), ".git")
		return filepath.Join(base, "git", strings.Replace(repository, ":", "/", 1))
	}
	source = ws.Env.ExpandHome(source)
	if filepath.IsAbs(source) {
		return source
	}
	return filepath.Join(base, source)
}

func withoutVersion(name string) string {
	if at := strings.LastIndexAny(name, "@#"); at > 0 {
		return name[:at]
	}
	return name
}

// A sourceSearch counts what it has read so far.
type sourceSearch struct {
	entries int
	bytes   int64
}

// findRegistration returns the place where an extension's own source names the
// registration event, in a file that does not also listen for the ready event.
func (s *sourceSearch) findRegistration(root string) (place problem.Problem, found bool) {
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator) // This makes the walk follow a root that is a link.
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		s.entries++
		switch {
		case err != nil:
			return nil //nolint:nilerr // Pi cannot load what cannot be read.
		case found, s.entries > maxEntries:
			return fs.SkipAll
		case entry.IsDir() && path != root && isNonSourceFolder(entry.Name()):
			return fs.SkipDir
		case slices.Contains([]string{".ts", ".js", ".mjs", ".cjs"}, filepath.Ext(path)):
			place, found = s.findRegistrationIn(path)
		}
		return nil
	})
	return place, found
}

func isNonSourceFolder(folder string) bool {
	return strings.HasPrefix(folder, ".") || slices.Contains([]string{"node_modules", "test", "tests", "docs", "examples"}, folder)
}

func (s *sourceSearch) findRegistrationIn(path string) (problem.Problem, bool) {
	info, err := os.Stat(path)
	if err != nil || s.bytes+info.Size() > maxBytes {
		return problem.Problem{}, false
	}
	s.bytes += info.Size()
	text, _ := textfile.File{Path: path}.Read() // A file that cannot be read is empty.
	if !strings.Contains(text.Content, registerEvent) || strings.Contains(text.Content, readyEvent) {
		return problem.Problem{}, false
	}
	for i, line := range strings.Split(text.Content, "\n") {
		code := strings.TrimSpace(line)
		isComment := strings.HasPrefix(code, "/") || strings.HasPrefix(code, "*")
		if !isComment && strings.Contains(code, registerEvent) {
			return problem.Problem{File: path, Line: i + 1}, true
		}
	}
	return problem.Problem{}, false
}
