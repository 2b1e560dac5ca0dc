package mcpperm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// The conditions on a tool's hints.
const (
	readOnly    = "read-only"
	destructive = "destructive"
)

// A condition is one of those in the parentheses after a pattern.
type condition struct {
	// hint is readOnly or destructive, or empty for NAME=GLOB.
	hint       string
	name, glob string
}

// conditions must all hold. A rule without any has nil.
type conditions []condition

// parsePattern splits a rule's key into the pattern for names, and its conditions.
func parsePattern(key string) (pattern string, _ conditions, _ error) {
	pattern, rest, found := strings.Cut(key, "(")
	if !found {
		if strings.Contains(key, ")") {
			return key, nil, errors.New(`the pattern has ")" without "("`)
		}
		return key, nil, nil
	}
	rest, closed := strings.CutSuffix(strings.TrimSpace(rest), ")")
	pattern = strings.TrimRight(pattern, " ")
	switch {
	case !closed:
		return key, nil, errors.New(`the conditions must end with ")"`)
	case pattern == "":
		return key, nil, errors.New(`the conditions need a pattern before them, such as "*"`)
	}
	var list conditions
	for more := true; more; {
		var c condition
		var err error
		if c, rest, more, err = cutCondition(rest); err != nil {
			return key, nil, err
		}
		list = append(list, c)
	}
	return pattern, list, nil
}

// cutCondition reads the first condition of text. If a comma follows, there are more.
func cutCondition(text string) (c condition, rest string, more bool, err error) {
	text = strings.TrimSpace(text)
	c.name = "*"
	end := strings.IndexAny(text, `=,"`)
	named := end >= 0 && text[end] == '='
	if named {
		c.name, text = strings.TrimSpace(text[:end]), strings.TrimSpace(text[end+1:])
		if c.name == "" || strings.ContainsFunc(c.name, notInName) {
			return c, "", false, fmt.Errorf(`%q is not an argument's name; a glob that holds "=" needs double quotes`, c.name)
		}
	}
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		c.glob, rest, ok = strings.Cut(quoted, `"`)
		after, rest, more := strings.Cut(rest, ",")
		if !ok || strings.TrimSpace(after) != "" {
			return c, "", false, errors.New("a glob in double quotes must end with one, and then a comma or the closing parenthesis")
		}
		return c, rest, more, nil
	}
	c.glob, rest, more = strings.Cut(text, ",")
	c.glob = strings.TrimSpace(c.glob)
	for _, hint := range []string{readOnly, destructive} {
		switch {
		case !named && c.glob == hint:
			return condition{hint: hint}, rest, more, nil
		// As a glob, a slip would match nothing and say nothing.
		case !names.HasWildcard(c.glob) && !named && spelling.Resembles(strings.TrimSuffix(strings.TrimLeft(c.glob, "!"), "Hint"), hint),
			named && strings.EqualFold(c.name, strings.ReplaceAll(hint, "-", "")+"Hint"):
			return c, "", false, fmt.Errorf("the condition on this hint is written %s, and nothing else", hint)
		}
	}
	return c, rest, more, checkGlob(c.glob)
}

func notInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.*?$@", r)
}

func checkGlob(glob string) error {
	first, _ := utf8.DecodeRuneInString(glob)
	switch {
	case glob == "":
		return errors.New(`a condition is empty; the empty text is written ""`)
	case strings.ContainsAny(glob, `()"`), first == '=':
		return fmt.Errorf("the glob %q needs double quotes around it, and cannot hold one", glob)
	case strings.ContainsRune("'“‘", first):
		return fmt.Errorf("the glob %q must be in plain double quotes, or in none", glob)
	}
	return nil
}

// match is the least sure of the conditions' matches.
func (cs conditions) match(op operation, action Action) match {
	result := certainMatch
	for _, c := range cs {
		m := c.match(op)
		if m == unknownMatch && op.bestCase && action == Deny {
			return noMatch
		}
		if m != unknownMatch || !op.bestCase {
			result = min(result, m)
		}
	}
	return result
}

func (c condition) match(op operation) match {
	switch hints := op.tool.Hints; {
	case op.assumed != nil && op.assumed.within(conditions{c}):
		return certainMatch
	case op.assumed != nil:
		return noMatch
	case c.hint == "" && op.arguments != nil:
		return op.arguments.match(c.name, c.glob)
	case c.hint == "", hints == nil:
		return unknownMatch
	case c.hint == readOnly && names.ReadOnly(hints), c.hint == destructive && names.Destructive(hints):
		return certainMatch
	}
	return noMatch
}

func (cs conditions) onArguments() bool {
	return slices.ContainsFunc(cs, func(c condition) bool { return c.hint == "" })
}

// faultIn says why the conditions cannot be checked on these arguments, or "".
func (cs conditions) faultIn(a *arguments) string {
	if a == nil || !cs.onArguments() {
		return ""
	}
	return a.read().fault
}

// within reports whether outer holds for every call that cs does.
func (cs conditions) within(outer conditions) bool {
	return !slices.ContainsFunc(outer, func(o condition) bool {
		return !slices.ContainsFunc(cs, func(c condition) bool {
			return c.hint == o.hint && c.name == o.name && isPath(c.glob) == isPath(o.glob) &&
				names.Covers(o.glob, c.glob) && (c.glob == o.glob || !hasParentSegment(c.glob))
		})
	})
}
