package policy

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// This file compares a value with a glob as a path. Package paths gives the ways
// to read the value: a deny or an ask matches if any of them does, and an allow
// only if every one does.

// files caches what one decision has learned about the file system.
type files struct {
	workspace *workspace.Workspace
	// serverFolders returns the folders from which the server takes a relative path. It may be nil.
	serverFolders func() []string

	reader *paths.Reader
	globs  map[string]*pathGlob
	// contents has the folded paths in each folder that has been searched.
	contents map[string][]string
	searched int
}

// A reading is a [paths.Reading] with its steps folded.
type reading struct {
	paths.Reading
	folded []string
}

func (f *files) read(text string) []reading {
	if f.reader == nil {
		f.reader = &paths.Reader{Home: f.workspace.Env.Home(), Folders: []string{f.workspace.Project}}
		if f.serverFolders != nil {
			f.reader.Folders = f.serverFolders()
		}
	}
	readings := []reading{}
	for _, r := range f.reader.Read(text) {
		folded := make([]string, len(r.Steps))
		for i, step := range r.Steps {
			folded[i] = foldPath(step)
		}
		readings = append(readings, reading{r, folded})
	}
	return readings
}

// foldPath ends a path with a slash, so that the paths in a folder start with the folder's.
func foldPath(path string) string { return strings.TrimSuffix(foldText(path), "/") + "/" }

func (f *files) readingsOf(v *value) []reading {
	if v.readings == nil {
		v.readings = f.read(v.text)
	}
	return v.readings
}

// pathGlob is a glob split into a folder without wildcards and a pattern for the rest.
// Keeping them apart means that a "*" in the home or project path stays literal.
type pathGlob struct {
	// folder has the readings of the folder. It is nil for a glob that matches at any depth.
	folder []reading
	rest   string
	// loose are the patterns that a deny or an ask compares with a folded path.
	loose []string
	// untrustedLink says that the folder is reached through a link that a cloned project may have brought.
	untrustedLink bool
}

func (f *files) pathGlob(g glob) *pathGlob {
	if f.globs[g.path] != nil {
		return f.globs[g.path]
	}
	p := &pathGlob{rest: g.path}
	if g.isAnchored() {
		end := len(g.path)
		if wildcard := strings.IndexAny(g.path, names.Wildcards); wildcard >= 0 {
			end = strings.LastIndexByte(g.path[:wildcard], '/') + 1
		}
		p.rest = g.path[end:]
		p.folder = f.read(absolute(g.path[:end], f.workspace))
		p.untrustedLink = slices.ContainsFunc(p.folder, func(r reading) bool { return slices.ContainsFunc(r.Links, f.isUntrusted) })
	}
	p.loose = loosePatterns(foldText(p.rest), g.isAnchored())
	if f.globs == nil {
		f.globs = map[string]*pathGlob{}
	}
	f.globs[g.path] = p
	return p
}

// absolute returns the start of an anchored glob in full. A dot stands for the project.
func absolute(path string, ws *workspace.Workspace) string {
	if strings.HasPrefix(path, ".") {
		return filepath.ToSlash(ws.Project) + "/" + strings.TrimPrefix(path, "./")
	}
	return filepath.ToSlash(ws.Env.ExpandHome(path))
}

// isUntrusted reports whether a link lies in a project that is not trusted. The
// home directory is the user's own, also when Pi is started there.
func (f *files) isUntrusted(link string) bool {
	ws := f.workspace
	_, inProject := paths.Below(ws.Project, filepath.Dir(link))
	_, holdsHome := paths.Below(ws.Project, ws.Env.Home())
	return inProject && !holdsHome && !ws.Trusted()
}

// loosePatterns reads a glob as .gitignore does: a folder covers what is in it,
// and a glob that is not anchored matches at any depth. The patterns are for a
// path with a slash at each end.
func loosePatterns(glob string, anchored bool) []string {
	pattern := "/" + strings.Trim(filepath.ToSlash(filepath.Clean(glob+"/")), "/")
	if glob == "" {
		pattern = ""
	}
	for strings.HasSuffix(pattern, "/*") || strings.HasSuffix(pattern, "/**") { // DIR/* covers DIR itself.
		pattern = pattern[:strings.LastIndexByte(pattern, '/')]
	}
	if !anchored {
		for strings.HasPrefix(pattern, "/*/") || strings.HasPrefix(pattern, "/**/") {
			pattern = strings.TrimLeft(pattern[1:], "*")
		}
		pattern = "*" + pattern
	}
	// Each /**/ also stands for no folder at all.
	patterns := []string{""}
	for i, piece := range strings.SplitN(pattern+"/*", "/**/", 5) {
		var longer []string
		for _, start := range patterns {
			if i == 0 {
				longer = append(longer, piece)
			} else {
				longer = append(longer, start+"/"+piece, start+"/*/"+piece)
			}
		}
		patterns = longer
	}
	return patterns
}

// mayMatch reports whether a deny or an ask covers a folded path.
func (p *pathGlob) mayMatch(path string) bool {
	matches := func(below string) bool {
		return slices.ContainsFunc(p.loose, func(pattern string) bool { return names.Match(pattern, below) })
	}
	if p.folder == nil {
		return matches(path)
	}
	return p.anyFolder(func(folder string) bool { return strings.HasPrefix(path, folder) && matches(path[len(folder)-1:]) })
}

func (p *pathGlob) anyFolder(test func(folded string) bool) bool {
	return slices.ContainsFunc(p.folder, func(r reading) bool { return slices.ContainsFunc(r.folded, test) })
}

// matches reports whether an allow covers a path that has no link in it.
func (p *pathGlob) matches(path string) bool {
	return slices.ContainsFunc(p.folder, func(folder reading) bool {
		below, inside := paths.CutFolder(path, folder.End)
		isFolderItself := strings.HasSuffix(p.rest, "/*") && names.Match(p.rest, below+"/")
		return inside && (names.Match(p.rest, below) || isFolderItself)
	})
}

// matchesExactly compares a value with a glob for an allow: every reading of the value
// must match.
func (f *files) matchesExactly(g glob, arg *argument, v *value, mayMove bool) bool {
	switch {
	case g.url != nil && g.url.scheme == "file":
		return g.url.matches(v.text) && f.isInside(g, v, mayMove)
	case g.url != nil:
		return g.url.matches(v.text)
	case g.isAnchored():
		// A server may take a relative path from a folder that we do not know of.
		return filepath.IsAbs(f.workspace.Env.ExpandHome(v.text)) && f.isInside(g, v, mayMove)
	case !g.matchesText(v.text):
		return false
	case !arg.isPath && !g.startsLikeFile():
		return true
	}
	// The name matches. If it is a link, so must the name of the file behind it.
	return !slices.ContainsFunc(f.readingsOf(v), func(r reading) bool {
		return r.Links != nil && !names.Match(g.path, r.End) && !names.Match("*/"+g.path, r.End)
	})
}

func (f *files) isInside(g glob, v *value, mayMove bool) bool {
	p := f.pathGlob(g)
	isOutside := func(r reading) bool {
		if r.Folder != "" && strings.HasPrefix(v.text, "file:") {
			return false // This reading takes the URL for the name of a file.
		}
		// Moving or deleting a link changes the folder that the link is in.
		isTheFolder := slices.ContainsFunc(p.folder, func(folder reading) bool { return folder.Entry == r.Entry })
		return !p.matches(r.End) || mayMove && !p.matches(r.Entry) && !isTheFolder
	}
	readings := f.readingsOf(v)
	return !p.untrustedLink && len(readings) > 0 && !strings.Contains(v.text, "\x00") && !slices.ContainsFunc(readings, isOutside)
}

// matchLoosely compares a value with a glob for a deny or an ask: any reading of the
// value may match.
func (f *files) matchLoosely(c condition, arg *argument, v *value, mayMove bool) match {
	g := c.glob
	if v.origin == absent {
		return match{}
	}
	if g.mayMatchText(v, arg.shape) || g.url != nil && g.url.mayMatch(v.text) {
		return match{possibleMatch, explainTextMatch(g, arg)}
	}
	isRemoteURL := g.url != nil && g.url.scheme != "file"
	if isRemoteURL || g.text == "" {
		return match{}
	}
	p := f.pathGlob(g)
	meantForFiles := g.isAnchored() || g.startsLikeFile() || c.namesPaths() && arg.isPath
	var best match
	for _, r := range f.readingsOf(v) {
		if !arg.isPath && !f.couldBePath(p, v, r, meantForFiles) {
			continue
		}
		if slices.ContainsFunc(r.folded, p.mayMatch) {
			return match{certainty: possibleMatch}
		}
		if mayMove && meantForFiles && v.origin != derived && !arg.isProse() {
			if held := f.matchContents(p, r); held.certainty > best.certainty {
				best = held
				best.doubt = fmt.Sprintf("%.64q names a folder that %s", arg.name, held.doubt)
			}
		}
	}
	if best.certainty == noMatch && arg.isPath && p.mayMatchFromAbove(v.text, mayMove) {
		return unknown(fmt.Sprintf("%.64q is a relative path, and may lead to what the rule protects", arg.name))
	}
	return best
}

// explainTextMatch says that a glob for a file's name has matched prose, of which its author may not have thought.
func explainTextMatch(g glob, arg *argument) string {
	if !arg.isProse() || !g.startsLikeFile() {
		return ""
	}
	return fmt.Sprintf("the text in %.64q matches", arg.name)
}

// mayMatchFromAbove reports whether a relative path would match from any folder above the
// glob's own. A program that starts a server can give it folders that we do not know of.
// For a tool that may move it, a folder that would hold the glob's own matches too.
func (p *pathGlob) mayMatchFromAbove(text string, mayMove bool) bool {
	if filepath.IsAbs(text) || strings.HasPrefix(text, "~") {
		return false
	}
	relative := foldPath(path.Join("/", strings.TrimSpace(filepath.ToSlash(text))))
	return p.anyFolder(func(folder string) bool {
		if mayMove && relative != "/" && strings.Contains(folder, relative) {
			return true
		}
		for end := range len(folder) - 1 {
			if folder[end] == '/' && p.mayMatch(folder[:end]+relative) {
				return true
			}
		}
		return false
	})
}

// couldBePath reports whether to treat a value as a path when its argument is not known
// to hold one. Any word is a valid relative path, and branch=main must not match every
// value just because the project is inside a folder named main.
func (f *files) couldBePath(p *pathGlob, v *value, r reading, meantForFiles bool) bool {
	if r.Folder == "" {
		return true
	}
	if strings.TrimSpace(v.text) == "" {
		return false
	}
	if !meantForFiles && r.Links == nil && !exists(filepath.Join(r.Folder, strings.SplitN(v.text, "/", 2)[0])) {
		return false
	}
	if p.folder != nil {
		return true
	}
	return !p.mayMatch(foldPath(r.Folder)) && !p.mayMatch(foldPath(filepath.ToSlash(paths.Resolve(r.Folder))))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
