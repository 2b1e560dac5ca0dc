package policy

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file keeps a tool from getting around a deny by moving a whole folder.

const (
	// mostSearched is how many files one decision looks at inside folders.
	mostSearched = 20_000
	// mostCompared is how many places it tries for them after a move.
	mostCompared = 10 * mostSearched
)

// matchContents matches a folder that contains something that the glob covers. Moving
// the folder would take that content out of the glob's reach.
func (f *files) matchContents(p *pathGlob, r reading) match {
	holdsGlob := func(path string) bool {
		return p.anyFolder(func(folder string) bool { return strings.HasPrefix(folder, path) })
	}
	holdsMatch := match{possibleMatch, "holds something which the rule protects"}
	if slices.ContainsFunc(r.folded, holdsGlob) {
		return holdsMatch
	}
	if p.mayReach([]reading{r}) == nil {
		return match{}
	}
	// The contents may be covered only by way of a link that leads to the folder.
	isCovered := func(inner string) bool {
		below := strings.TrimPrefix(inner, r.folded[len(r.folded)-1])
		return slices.ContainsFunc(r.folded, func(folder string) bool { return p.mayMatch(folder + below) })
	}
	if slices.ContainsFunc(f.contentsOf(r.End), isCovered) {
		return holdsMatch
	}
	if f.searched > mostSearched {
		return unknown(fmt.Sprintf("holds more than %d files", mostSearched))
	}
	return match{}
}

// matchMoves matches a call that could move or copy a folder to where its contents are
// covered by the glob, as moving x to .git does with x/hooks. Any path may be the source
// of a path in another argument.
func (f *files) matchMoves(g glob, args []*argument) match {
	p := f.pathGlob(g)
	compared := 0
	for _, target := range args {
		destinations := p.mayReach(f.givenPaths(target))
		for _, source := range args {
			if source == target || len(destinations) == 0 {
				continue
			}
			moved := f.pathsAfterMove(source)
			compared += len(moved) * len(destinations)
			if f.searched > mostSearched || compared > mostCompared {
				return unknown(fmt.Sprintf("%.64q holds more than %d files", source.name, mostSearched))
			}
			isCovered := func(destination string) bool {
				return slices.ContainsFunc(moved, func(below string) bool { return p.mayMatch(destination + below) })
			}
			if slices.ContainsFunc(destinations, isCovered) {
				return match{possibleMatch, fmt.Sprintf("it could move files to %.64q that the rule then covers", target.name)}
			}
		}
	}
	return match{}
}

// mayReach returns the folded paths of the readings below which the glob could match.
func (p *pathGlob) mayReach(readings []reading) []string {
	var reached []string
	for _, r := range readings {
		end := r.folded[len(r.folded)-1]
		if p.folder == nil || p.anyFolder(func(folder string) bool { return strings.HasPrefix(end, folder) }) {
			reached = append(reached, end)
		}
	}
	return reached
}

// pathsAfterMove returns where the contents of an argument's folders end up, from the
// destination. The destination either takes the folder's place, or gets the folder inside it.
func (f *files) pathsAfterMove(source *argument) []string {
	var moved []string
	for _, r := range f.givenPaths(source) {
		folder := foldPath(r.End)
		for _, inner := range f.contentsOf(r.End) {
			below := strings.TrimPrefix(inner, folder)
			moved = append(moved, below, path.Base(folder)+"/"+below)
		}
		if len(moved) > mostCompared {
			break
		}
	}
	return moved
}

func (f *files) givenPaths(arg *argument) []reading {
	var readings []reading
	for _, v := range arg.values {
		if v.origin < derived {
			readings = append(readings, f.readingsOf(v)...)
		}
	}
	return readings
}

func (f *files) contentsOf(folder string) []string {
	found, seen := f.contents[folder]
	if seen {
		return found
	}
	// What we cannot list, the server cannot reach either.
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if path == folder {
			return nil
		}
		f.searched++
		if f.searched > mostSearched {
			return fs.SkipAll
		}
		found = append(found, foldPath(filepath.ToSlash(path)))
		return nil
	})
	if f.contents == nil {
		f.contents = map[string][]string{}
	}
	f.contents[folder] = found
	return found
}
