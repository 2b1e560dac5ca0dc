package paths

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// homeVariables are the ways to write the home directory, other than ~.
var homeVariables = []string{"$HOME", "${HOME}", "%USERPROFILE%", "$USERPROFILE", "${USERPROFILE}", "$env:USERPROFILE"}

// WithTilde writes a leading $HOME or %USERPROFILE% as ~.
func WithTilde(text string) string {
	for _, variable := range homeVariables {
		if len(text) < len(variable) || !strings.EqualFold(text[:len(variable)], variable) {
			continue
		}
		rest := text[len(variable):]
		if rest == "" || rest[0] == '/' || rest[0] == '\\' {
			return "~" + rest
		}
	}
	return text
}

// spellings returns the paths that programs make of text before they open it.
func spellings(text, home string, windows bool) []string {
	trimmed, _, _ := strings.Cut(text, "\x00")
	trimmed = strings.TrimFunc(trimmed, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	written := []string{text, trimmed, strings.Trim(trimmed, `"'`), WithTilde(trimmed)}
	fromURL, isURL := fileURLPath(trimmed)
	if isURL {
		written = append(written, fromURL)
	}
	var all []string
	for _, path := range slices.Compact(written) {
		forms := []string{path, strings.ReplaceAll(path, `\`, "/")}
		if windows {
			forms = windowsForms(forms[1])
		}
		for _, form := range forms {
			form = ExpandHome(form, home)
			if windows {
				form = strings.ReplaceAll(form, `\`, "/")
			}
			if !slices.Contains(all, form) {
				all = append(all, form)
			}
		}
	}
	return all
}

// fileURLPath returns the path in a file: URL, as leniently as a browser reads it.
func fileURLPath(text string) (path string, isURL bool) {
	const scheme = "file:"
	if len(text) < len(scheme) || !strings.EqualFold(text[:len(scheme)], scheme) {
		return "", false
	}
	path = withoutControls(strings.ReplaceAll(text[len(scheme):], `\`, "/"))
	path = path[:strings.IndexAny(path+"?", "?#")]
	afterSlashes, hasHost := strings.CutPrefix(path, "//")
	host, below, _ := strings.Cut(afterSlashes, "/")
	if hasHost && host != "~" && !strings.HasSuffix(host, ":") {
		path = "/" + below
	} else if hasHost {
		path = afterSlashes
	}
	return Unescape(path), true
}

var (
	// drivePrefix matches the ways to name a drive, other than C:/ itself: with the
	// device prefixes, as in a URL, as Git Bash, Cygwin and WSL do, and as a network share.
	drivePrefix = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?://[?.]/|/\?\?/|/|/mnt/|/cygdrive/|//(?:localhost|127\.0\.0\.1)/)([a-z])[:$]?(?:/|$)`)
	})
	// ignoredEnding matches what Windows drops from the end of a name: dots, spaces and a stream's name.
	ignoredEnding = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([^/. :])[. ]*(?::[^/]+)?(/|$)`) })
)

// windowsForms returns what Windows and its shells make of a path with forward slashes.
func windowsForms(path string) []string {
	share, isShare := strings.CutPrefix(path, "//?/UNC/")
	if isShare {
		path = "//" + share
	}
	onDrive := drivePrefix().ReplaceAllString(path, "$1:/")
	if len(onDrive) > 1 && onDrive[1] == ':' {
		onDrive = strings.ToUpper(onDrive[:1]) + onDrive[1:]
	}
	forms := []string{onDrive}
	if strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") {
		forms = append(forms, path) // /c/x is also a folder on the present drive.
	}
	for _, form := range forms {
		forms = append(forms, ignoredEnding().ReplaceAllString(form, "$1$2"))
	}
	return forms
}
