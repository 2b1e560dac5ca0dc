package agentfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

func parseFrontMatter(file, front string) (Value, error) {
	// Valid YAML is never rewritten, and no rewriting adds or removes a line.
	root, err := decode(front)
	for _, quote := range []func(string) string{quoteStars, quoteDescription} {
		if err != nil {
			front = quote(front)
			root, err = decode(front)
		}
	}
	if err != nil {
		return Value{}, syntaxProblem(file, err)
	}
	if root == nil {
		return Value{file: file}, nil
	}
	value := newValue(file, root, root)
	if value.Kind != Map {
		return Value{}, value.Problem("the front matter is "+value.Kind.String()+", not a map", `write each field as "key: value"`)
	}
	if expandedSize(root, map[*yaml.Node]int{}) > maxValues {
		return Value{}, value.Problem(
			"the front matter has more than 1,000,000 values once its aliases are expanded",
			"write the values out, without * aliases",
		)
	}
	if err := checkKeys(file, root); err != nil {
		return Value{}, err
	}
	return value, nil
}

// To YAML, what starts with a star is an alias. Other programs read `*: deny`
// and `tools: *` as patterns, so people write them.
var (
	starredKey   = lazyPattern(`(?m)^( +)(\*[^\s'"]*):( |$)`)
	starredValue = lazyPattern(`(?m)^([\w-]*[Tt]ools: +| *- +)(\*([\w-]*)[^\n#'"]*)`)
	anchor       = lazyPattern(`&[\w-]+`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func quoteStars(front string) string {
	anchors := map[string]bool{}
	for _, name := range anchor().FindAllString(front, -1) {
		anchors[name[1:]] = true
	}
	front = starredKey().ReplaceAllString(front, "$1'$2':$3")
	return starredValue().ReplaceAllStringFunc(front, func(line string) string {
		parts := starredValue().FindStringSubmatch(line)
		if anchors[parts[3]] {
			return line
		}
		return parts[1] + "'" + strings.TrimSpace(parts[2]) + "' "
	})
}

// description finds that key's text, with the indented lines that continue it.
var description = lazyPattern(`(?m)^description: +([^\s|>].*(?:\n+ +\S.*)*)`)

// quoteDescription quotes a description that is not valid YAML, most often because it
// contains ": ". Claude Code accepts such descriptions. If quoting would swallow an
// indented restriction, the text is left unchanged, so that parsing fails.
func quoteDescription(front string) string {
	at := description().FindStringSubmatchIndex(front)
	if at == nil {
		return front
	}
	text := strings.TrimSpace(front[at[2]:at[3]])
	if _, err := decode(front[at[0]:at[1]]); err == nil {
		return front
	}
	for _, line := range strings.Split(text, "\n")[1:] {
		if key, _, ok := strings.Cut(line, ":"); ok && MeantKey(key) != "" {
			return front
		}
	}
	return front[:at[2]] + "'" + strings.ReplaceAll(text, "'", "''") + "'" + front[at[3]:]
}

// decode returns the only document in front, or nil if it is blank.
func decode(front string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(front))
	var document, second yaml.Node
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, nil //nolint:nilnil // Blank front matter is no fault.
	case err != nil:
		return nil, err
	}
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, fmt.Errorf("line %d: a second document starts here", second.Line)
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return document.Content[0], nil
}

// syntaxProblem takes the line out of the library's message, the only place that has it.
func syntaxProblem(file string, err error) problem.Problem {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 0
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
		_, message, _ = strings.Cut(message, ": ")
	}
	for _, construct := range []string{"key", "','", "'-'", "node content"} {
		if strings.HasPrefix(message, "did not find expected "+construct) {
			// These name the line on which the construct starts, counted from 0.
			message += " in what starts here"
			line++
		}
	}
	return problem.Problem{
		File: file, Line: line, Message: "the front matter is not valid YAML: " + message,
		Next: `indent with spaces, close each bracket, and quote a value that holds ": "`,
	}
}

// maxValues is more than front matter of the largest size holds without aliases.
const maxValues = 1_000_000

// expandedSize counts the values that a reader of node would meet, up to just over maxValues.
func expandedSize(node *yaml.Node, sizes map[*yaml.Node]int) int {
	node = resolved(node)
	if size, seen := sizes[node]; seen {
		return size
	}
	if node.Anchor != "" {
		sizes[node] = maxValues + 1 // for an alias to it from within
	}
	size := 1
	for _, child := range node.Content {
		size = min(size+expandedSize(child, sizes), maxValues+1)
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size
}

// checkKeys refuses merge keys and repeated keys, with which a map could mean something
// other than what [Value.Members] shows.
func checkKeys(file string, node *yaml.Node) error {
	seen := map[string]bool{}
	for _, member := range (Value{Kind: kindOf(node), file: file, node: node}).Members() {
		switch {
		case member.Key == "<<":
			return member.Problem("merge keys are not supported", "write the members out")
		case seen[member.Key]:
			return member.Problem("the key "+strconv.Quote(member.Key)+" is repeated", "keep one")
		}
		seen[member.Key] = true
	}
	for _, child := range node.Content {
		if err := checkKeys(file, child); err != nil {
			return err
		}
	}
	return nil
}
