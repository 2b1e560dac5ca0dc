package agentfile

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// maxFrontMatter is the size in bytes of the largest front matter that is parsed.
const maxFrontMatter = 1 << 20

// A Definition is a parsed NAME.md.
type Definition struct {
	Path string
	// Front is the front matter: a map, or missing if there is none.
	Front Value
	// Body is the rest of the file, trimmed, with "\n" between its lines.
	Body string
	// Text is the file as it was read.
	Text textfile.Text
}

// Parse splits text at the "---" lines around its front matter, and parses that.
func Parse(text textfile.Text) (Definition, error) {
	definition := Definition{Path: text.Path, Text: text}
	content := strings.ReplaceAll(strings.ReplaceAll(text.Content, "\r\n", "\n"), "\r", "\n")
	front, body, err := split(text.Path, content)
	if err != nil {
		return definition, err
	}
	definition.Front, err = parseFrontMatter(text.Path, strings.Map(plainSpace, front))
	if err != nil {
		return definition, err
	}
	definition.Body = strings.TrimSpace(body)
	return definition, nil
}

// split returns the front matter with the lines above it blanked, so that its
// line numbers are the file's.
func split(path, content string) (front, body string, err error) {
	// Blank lines above the fence would otherwise turn every restriction into prose.
	fenced := strings.TrimLeftFunc(content, unicode.IsSpace)
	opening, rest, _ := strings.Cut(fenced, "\n")
	if !isFence(opening) {
		return "", content, checkMisplaced(path, content)
	}
	openingLine := 1 + strings.Count(content[:len(content)-len(fenced)], "\n")
	size := 0
	for line := range strings.Lines(rest) {
		if isFence(line) {
			return strings.Repeat("\n", openingLine) + rest[:size], rest[size+len(line):], nil
		}
		size += len(line)
		if size > maxFrontMatter {
			return "", "", problem.Problem{
				File:    path,
				Line:    openingLine,
				Message: "the front matter is larger than the limit of 1 MiB",
				Next:    `end it with a line "---"`,
			}
		}
	}
	return "", "", problem.Problem{
		File:    path,
		Line:    openingLine,
		Message: "the front matter never ends",
		Next:    `end it with a line "---"`,
	}
}

// isFence accepts more than three dashes, and a comment or "yaml" after them.
func isFence(line string) bool {
	after := strings.TrimSpace(strings.TrimLeft(line, "-"))
	return strings.HasPrefix(line, "---") && (slices.Contains([]string{"", "yaml"}, after) || after[0] == '#')
}

// plainSpace undoes what a word processor or a web page does to spaces. To YAML
// a no-break space is a letter, so an indented key would become a top-level one.
func plainSpace(r rune) rune {
	switch {
	case unicode.Is(unicode.Zs, r):
		return ' '
	case r == '\u200b', r == '\ufeff':
		return -1
	}
	return r
}

var restrictingKey = lazyPattern(`^(?:[Pp]ermissions?|permissionMode|tools|disallowed_?[Tt]ools|deny-tools|excludeTools|` +
	`turnBudget|timeoutMs|enabled|max_?[Tt]urns|max_?[Cc]ost|timeout|isolation) *[:=]`)

// checkMisplaced refuses a file with no front matter at its start, but with a
// restriction that was meant to be in one: after a line of dashes, or on the
// first line. Examples in code blocks do not count.
func checkMisplaced(path, content string) error {
	number := 0
	inCode := false
	afterDashes := false
	atStart := true
	for line := range strings.Lines(content) {
		number++
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "```"):
			inCode = !inCode && !atStart // A whole file in a code block was pasted from a page.
		case inCode, trimmed == "":
			continue
		case strings.Trim(trimmed, "-–—+") == "" || isFence(trimmed):
			afterDashes = true
		case (afterDashes || atStart) && restrictingKey().MatchString(strings.Map(plainSpace, line)):
			key := strings.TrimSpace(trimmed[:strings.IndexAny(trimmed, ":=")])
			return problem.Problem{
				File: path, Line: number, Message: strconv.Quote(key) + " is not read, because the file does not start with front matter",
				Next: `make "---" the first line, and move anything above it below the closing "---"`,
			}
		default:
			atStart = atStart && strings.Contains(trimmed, ": ")
		}
	}
	return nil
}
