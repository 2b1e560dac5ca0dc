package policy

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/paths"
)

// A glob is the right side of a condition. It is compared with a value as text
// (this file), as a path (files.go) and as a URL (url.go).
type glob struct {
	text   string
	folded string
	// path is the glob as a path: with forward slashes, and ~ for the home directory.
	path string
	// url is nil unless the glob starts with a scheme.
	url *urlGlob
}

func newGlob(text string) glob {
	g := glob{text: text, folded: foldText(text), url: parseURLGlob(text)}
	g.path = paths.WithTilde(strings.ReplaceAll(text, `\`, "/"))
	if g.url != nil && g.url.scheme == "file" {
		g.path = paths.Unescape(g.url.rest)
	}
	return g
}

// isAnchored reports whether the glob is a path that starts at a known folder.
func (g glob) isAnchored() bool {
	start, _, _ := strings.Cut(g.path, "/")
	return g.path != "" && slices.Contains([]string{"", "~", ".", ".."}, start) || filepath.IsAbs(g.path)
}

// startsLikeFile is true of .env and *.pem, and of a glob with a slash, but not of one with spaces.
func (g glob) startsLikeFile() bool {
	hasDot := strings.HasPrefix(strings.TrimLeft(g.path, "*"), ".")
	return (hasDot || strings.Contains(g.text, "/") || strings.HasPrefix(g.text, "%")) && !strings.Contains(g.text, " ")
}

// covers reports whether a deny with this glob matches every value that an allow with inner does.
func (g glob) covers(inner glob) bool {
	switch {
	case hasParentSegment(inner.text):
		return false
	case g.isAnchored() != inner.isAnchored():
		return false
	case g.isAnchored():
		return names.Covers(g.path, inner.path) || names.Covers(strings.TrimSuffix(g.path, "/")+"/*", inner.path)
	}
	return names.Covers(g.text, inner.text)
}

func hasParentSegment(text string) bool {
	isSeparator := func(r rune) bool { return r == '/' || r == '\\' }
	return strings.Contains(text, "..") && slices.Contains(strings.FieldsFunc(text, isSeparator), "..")
}

// matchesText compares text for an allow: exactly, and with no escape through "..".
func (g glob) matchesText(text string) bool {
	return text == g.text || names.Match(g.text, text) && !hasParentSegment(text)
}

// mayMatchText compares text for a deny or an ask. It ignores case and extra white
// space, and also tries the booleans and numbers that a lenient server could read the
// text as.
func (g glob) mayMatchText(v *value, shape *schema.Shape) bool {
	if v.folded == "" {
		v.folded = foldText(v.text)
	}
	trimmed := strings.TrimSpace(v.folded)
	if names.Match(g.folded, v.folded) || names.Match(g.folded, trimmed) {
		return true
	}
	if shape.Takes("string") && !shape.Takes("boolean") && !shape.Takes("number") && !shape.Takes("integer") {
		return false
	}
	if g.folded == "true" || g.folded == "false" {
		return asBoolean(trimmed, shape) == g.folded
	}
	written, err := strconv.ParseFloat(g.folded, 64)
	return slices.ContainsFunc(asNumbers(trimmed, shape), func(n float64) bool {
		return err == nil && n == written || names.Match(g.folded, strconv.FormatFloat(n, 'f', -1, 64))
	})
}

// asBoolean returns "true" or "false" if a lenient server would take text for that.
func asBoolean(text string, shape *schema.Shape) string {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && number == 0, slices.Contains([]string{"false", "f", "no", "n", "off"}, text):
		return "false"
	case err == nil && number == 1, slices.Contains([]string{"true", "t", "yes", "y", "on"}, text):
		return "true"
	case shape.Takes("boolean"): // To JavaScript and Python, any other value that is not empty is true.
		return strconv.FormatBool(text != "")
	}
	return ""
}

// asNumbers returns the numbers that a lenient server might take text for.
func asNumbers(text string, shape *schema.Shape) []float64 {
	const longest = 1000
	if len(text) > longest {
		return nil
	}
	var numbers []float64
	decimal, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err == nil {
		numbers = append(numbers, decimal)
	}
	if err == nil && shape.Takes("integer") {
		numbers = append(numbers, math.Trunc(decimal), math.Round(decimal))
	}
	inOtherBase, err := strconv.ParseInt(text, 0, 64)
	if err == nil {
		numbers = append(numbers, float64(inOtherBase))
	}
	position := slices.Index([]string{"false", "true"}, text)
	if position >= 0 && (shape.Takes("integer") || shape.Takes("number")) {
		numbers = append(numbers, float64(position))
	}
	return numbers
}
