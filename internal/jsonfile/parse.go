package jsonfile

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/jsonc"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func parse(text textfile.Text) (*Document, error) {
	d := &Document{text: text, strict: text.Content}
	if !rawjson.Valid(d.strict) {
		d.strict = blankCommentsAndCommas(text.Content)
		d.relaxed = true
		if strings.Trim(d.strict, whitespace) == "" {
			return d, nil
		}
		if !rawjson.Valid(d.strict) {
			return nil, d.syntaxProblem()
		}
	}
	if root := d.Root(); !root.IsObject() {
		return nil, root.Problem("the file holds "+root.Kind()+", not an object", "put its content in { }, or move the file away")
	}
	return d, nil
}

func blankCommentsAndCommas(text string) string {
	return string(jsonc.ToJSONInPlace([]byte(text)))
}

// syntaxProblem words the first error. It quotes one character at most, since
// the text around it may be a secret.
func (d *Document) syntaxProblem() error {
	const next = "fix the syntax error"
	err := json.Unmarshal([]byte(d.strict), new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || strings.HasPrefix(syntax.Error(), "unexpected end") {
		end := len(strings.TrimRight(d.text.Content, whitespace))
		return d.text.Problem(end, "the JSON ends before it is complete", next)
	}
	offset := min(int(syntax.Offset), len(d.text.Content)) - 1
	if strings.HasSuffix(syntax.Error(), "exceeded max depth") {
		return d.text.Problem(offset, "values nest deeper than the limit of 10,000 levels", next)
	}
	found, _ := utf8.DecodeRuneInString(d.text.Content[offset:])
	// encoding/json names the first byte of a character, not the character.
	message := syntax.Error()
	if _, context, ok := strings.Cut(message, "' "); ok && found >= utf8.RuneSelf {
		message = "invalid character " + strconv.QuoteRune(found) + " " + context
	}
	return d.text.Problem(offset, message, nextStepAt(found, next))
}

// nextStepAt names the usual cause of an error at the character found.
func nextStepAt(found rune, otherwise string) string {
	switch found {
	case 0:
		return "save the file as UTF-8"
	case '\'', '“', '”', '‘', '’':
		return `use straight double quotes (")`
	case '\u00a0', '\u200b', '\ufeff':
		return "remove that invisible character"
	}
	return otherwise
}
