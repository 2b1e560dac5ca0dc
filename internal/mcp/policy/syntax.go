package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// This file parses a rule's key. Whatever would parse but then match nothing, so
// that a restriction would be lost in silence, is an error here.

// parseKey splits a rule's key into the pattern for names, and its conditions.
func parseKey(key string, action Action) (pattern string, _ conditions, _ error) {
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
		c, rest, more, err = cutCondition(rest)
		if err == nil {
			err = cmp.Or(c.check(action), list.checkCompatible(c))
		}
		if err != nil {
			return key, nil, err
		}
		list = append(list, c)
	}
	return pattern, list, nil
}

// checkCompatible refuses a comma that was meant as "or", as in files(*.env, *.pem).
func (cs conditions) checkCompatible(next condition) error {
	for _, c := range cs {
		bothPlain := c.hint == "" && next.hint == "" && !c.negated && !next.negated
		if bothPlain && c.name() == next.name() && !names.Overlap(c.glob.folded, next.glob.folded) {
			return fmt.Errorf("all conditions must hold, and no value matches both %q and %q; write a rule for each",
				c.glob.text, next.glob.text)
		}
	}
	return nil
}

// cutCondition reads the first condition of text. If a comma follows, there are more.
func cutCondition(text string) (c condition, rest string, more bool, err error) {
	text = strings.TrimSpace(text)
	c.names = []string{"*"}
	end := strings.IndexAny(text, `=,"`)
	named := end >= 0 && text[end] == '='
	if named {
		c.names, c.negated, err = parseNames(text[:end])
		if err != nil {
			return c, "", false, err
		}
		text = strings.TrimSpace(text[end+1:])
	}
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		inside, rest, closed := strings.Cut(quoted, `"`)
		after, rest, more := strings.Cut(rest, ",")
		if !closed || strings.TrimSpace(after) != "" {
			return c, "", false, errors.New("a glob in double quotes must end with one, and then a comma or the closing parenthesis")
		}
		c.glob = newGlob(inside)
		return c, rest, more, nil
	}
	text, rest, more = strings.Cut(text, ",")
	text = strings.TrimSpace(text)
	if !named && (text == readOnly || text == destructive) {
		return condition{hint: text}, rest, more, nil
	}
	c.glob = newGlob(text)
	c.bare = !named
	return c, rest, more, checkUnquoted(c)
}

// parseNames reads what stands before "=": names with "|" between them, and "!" for a limit.
func parseNames(text string) (list []string, negated bool, _ error) {
	text, negated = strings.CutSuffix(strings.TrimSpace(text), "!")
	for name := range strings.SplitSeq(text, "|") {
		name = strings.TrimSpace(name)
		if name == "" || strings.ContainsFunc(name, notInName) {
			return nil, false, fmt.Errorf(`%q is not an argument's name; a glob that holds "=" needs double quotes`, name)
		}
		list = append(list, name)
	}
	return list, negated, nil
}

func notInName(r rune) bool {
	return !isWordRune(r) && !strings.ContainsRune("-.*?$@", r)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

func checkUnquoted(c condition) error {
	text := c.glob.text
	for _, hint := range []string{readOnly, destructive} {
		word := strings.TrimSuffix(strings.TrimLeft(text, "!"), "Hint")
		misspelled := c.bare && !names.HasWildcard(text) && spelling.Resembles(word, hint)
		if misspelled || strings.EqualFold(c.names[0], strings.ReplaceAll(hint, "-", "")+"Hint") {
			return fmt.Errorf("the condition on this hint is written %s, and nothing else", hint)
		}
	}
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case text == "":
		return errors.New(`a condition is empty; the empty text is written ""`)
	case strings.ContainsAny(text, `()"`), first == '=':
		return fmt.Errorf("the glob %q needs double quotes around it, and cannot hold one", text)
	case strings.ContainsRune("'“‘", first):
		return fmt.Errorf("the glob %q must be in plain double quotes, or in none", text)
	case first == '!' && !c.bare:
		return fmt.Errorf(`the glob %q starts with "!"; write NAME!=GLOB for a limit, or put the glob in double quotes`, text)
	case looksLikeRegexp(text):
		return fmt.Errorf("%q looks like a regular expression, and a glob has only * and ?; "+
			"if it is meant as it stands, put it in double quotes", text)
	case c.negated && c.listsAlternatives():
		return fmt.Errorf("a glob has no alternatives, so write %s!=ONE, %[1]s!=OTHER in one rule", c.name())
	case c.listsAlternatives():
		return fmt.Errorf("a glob has no alternatives, so write a rule for each; if %q is meant as it stands, put it in double quotes",
			text)
	}
	return nil
}

func looksLikeRegexp(text string) bool {
	startsWithAny := strings.HasPrefix(text, ".*") && len(text) > len(".*")
	endsWithAny := strings.HasSuffix(text, ".*")
	anchoredAtEnd := strings.HasSuffix(text, "$") && (strings.Contains(text, ".*") || strings.Contains(text, `\.`))
	return strings.HasPrefix(text, "^") || startsWithAny && endsWithAny || anchoredAtEnd
}

// listsAlternatives recognizes a|b, the start of {a,b}, and a second condition after ";" or "or".
func (c condition) listsAlternatives() bool {
	text := c.glob.text
	before, after, _ := strings.Cut(text, "|")
	// A bar with a space after it is a shell's pipe.
	hasBar := strings.ContainsFunc(before, isWordRune) && strings.ContainsFunc(after, isWordRune) && !strings.HasPrefix(after, " ")
	hasOpenBrace := strings.Count(text, "{") != strings.Count(text, "}")
	repeatsName := strings.Contains(text, " "+c.name()+"=") || strings.Contains(text, ";"+c.name()+"=")
	joinsPaths := c.glob.isAnchored() && strings.Contains(text, ";")
	return hasBar || hasOpenBrace || repeatsName || joinsPaths
}

// check returns an error for a condition that cannot work as written, whether or not it
// is quoted.
func (c condition) check(action Action) error {
	if c.negated && action == Allow {
		return errors.New(`a limit, with "!=", belongs in a deny or an ask`)
	}
	isPath := c.glob.isAnchored() || c.namesPaths() || c.glob.startsLikeFile()
	if c.hint != "" || c.glob.url != nil || !isPath {
		return nil
	}
	text := c.glob.path
	start, _, _ := strings.Cut(text, "/")
	switch {
	case strings.ContainsAny(text, "{}[]"):
		return fmt.Errorf("the path %q has braces or brackets, which a glob does not have; "+
			"write a rule for each choice, or ? for the character itself", text)
	case start != text && start != "~" && strings.ContainsAny(start[:min(len(start), 1)], "~$%"):
		return fmt.Errorf("the path %q starts with %s, which is not expanded; write the folder out, or start with ~/", text, start)
	}
	return nil
}
