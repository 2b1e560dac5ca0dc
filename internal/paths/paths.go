// Package paths says where a path leads, and compares paths. Rules, trust and
// worktrees all use it, so that they agree about links, letter case and Unicode.
//
// A path need not exist. Links are followed as far as it does.
package paths

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// ExpandHome replaces a leading ~ with home. It leaves text alone if home is empty.
func ExpandHome(text, home string) string {
	rest, hasTilde := strings.CutPrefix(text, "~")
	if hasTilde && home != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		return home + rest
	}
	return text
}

// Resolve returns the file that the system would open for an absolute path.
func Resolve(path string) string {
	var r Reader
	return filepath.FromSlash(r.follow(filepath.ToSlash(path), false).end)
}

// Same reports whether two absolute paths lead to the same file or folder.
func Same(a, b string) bool {
	below, inside := Below(a, b)
	return inside && below == "."
}

// Below reports whether path leads to folder or to something in it, and returns
// the way from folder to path. Both must be absolute.
func Below(folder, path string) (relative string, inside bool) {
	relative, inside = CutFolder(filepath.ToSlash(Resolve(path)), filepath.ToSlash(Resolve(folder)))
	if !inside {
		return "", false
	}
	return filepath.Clean(filepath.FromSlash(relative)), true
}

// CutFolder returns what follows folder in path, and whether path is in folder at
// all. Both must be clean and absolute, with forward slashes. It follows no link,
// but accepts another spelling of folder on a disk that ignores case or Unicode forms.
func CutFolder(path, folder string) (rest string, inside bool) {
	folder = strings.TrimSuffix(folder, "/") + "/"
	path = strings.TrimSuffix(path, "/") + "/"
	parts := strings.SplitAfterN(path, "/", strings.Count(folder, "/")+1)
	rest = parts[len(parts)-1]
	head := strings.TrimSuffix(path, rest)
	inside = head == folder || Fold(head) == Fold(folder) && sameFile(head, folder)
	return strings.TrimSuffix(rest, "/"), inside
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// Fold gives one form to all the spellings of text that some disk takes for the
// same name: upper and lower case, and composed and decomposed Unicode.
func Fold(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFC.String(text))
}
