package result

// This file is the tool ReadResult.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The definition of ReadResult. It is in no request unless a model without CallTool needs it.
const (
	ReadDescription = `Read a result that was too large to give whole, by the id in its note. Give "jq" (a filter), ` +
		`or "search" (a text to find), or "offset" and "limit" (a range in bytes).`
	ReadSchema = `{"type":"object","properties":{"id":{"type":"string"},"jq":{"type":"string"},"search":{"type":"string"},` +
		`"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["id"]}`
)

const (
	// shapeTokens is the room for the fields that follow a filter's error.
	shapeTokens = 750
	// contextBytes is the most that is shown on each side of a match.
	contextBytes = 160
	// matchesBytes is the size at which a page of matches ends.
	matchesBytes = 6 << 10
	// maxSearchBytes is the longest text that can be searched for.
	maxSearchBytes = 1000
)

// A query is the arguments of ReadResult.
type query struct {
	ID     string `json:"id"`
	Filter string `json:"jq,omitempty"`
	Search string `json:"search,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

func parseQuery(arguments []byte) (query, error) {
	var q query
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&q)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return q, fmt.Errorf(`%q cannot be a JSON %s: "id", "jq" and "search" are strings, and "offset" and "limit" are whole numbers`,
			wrong.Field, wrong.Value)
	}
	switch {
	case err != nil:
		return q, fmt.Errorf(`ReadResult takes only "id", "jq", "search", "offset" and "limit": %.200s`,
			strings.TrimPrefix(err.Error(), "json: "))
	case q.ID == "":
		return q, errors.New(`ReadResult needs the "id" from a result's note`)
	case q.Offset < 0 || q.Limit < 0:
		return q, errors.New(`"offset" and "limit" cannot be negative`)
	case q.Filter != "" && (q.Search != "" || q.Offset != 0 || q.Limit != 0):
		return q, errors.New(`"jq" does not go with "search", "offset" or "limit"; select or slice in the filter, as in .[10:20]`)
	case len(q.Search) > maxSearchBytes:
		return q, fmt.Errorf(`"search" is longer than %d bytes`, maxSearchBytes)
	}
	return q, nil
}

// Read answers a call of ReadResult with a text that is within the limits. It
// calls no server. The arguments are a JSON object.
func (g *Guard) Read(ctx context.Context, arguments []byte, reader *Reader) (string, error) {
	q, err := parseQuery(arguments)
	if err != nil {
		return "", err
	}
	if !slices.Contains(reader.Given(), q.ID) {
		return "", fmt.Errorf("you were given no result with the id %.40q", q.ID)
	}
	data, err := g.store.load(q.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the result %q is no longer kept; call its tool again", q.ID)
	}
	if err != nil {
		return "", err
	}
	text := rawjson.String(data)
	switch {
	case q.Filter != "":
		return g.readFiltered(ctx, text, q, reader)
	case q.Offset > 0 && q.Offset >= len(text):
		return "", fmt.Errorf(`"offset" is past the end: the result has %d bytes`, len(text))
	case q.Search != "":
		return g.readMatches(text, q, reader), nil
	}
	return g.readRange(text, q, reader), nil
}

func (g *Guard) readFiltered(ctx context.Context, text string, q query, reader *Reader) (string, error) {
	output, err := g.filter(ctx, q.Filter, text, reader)
	if err == nil || ctx.Err() != nil {
		return output, err
	}
	if document := parseDocument(text); document != nil {
		return "", fmt.Errorf("%w\n%s", err, document.overview().Shape(shapeTokens))
	}
	return "", fmt.Errorf(`%w; try "search", or "offset" and "limit"`, err)
}

func (g *Guard) readRange(text string, q query, reader *Reader) string {
	start := runeStart(text, q.Offset)
	rest := text[start:]
	limit := q.Limit
	switch {
	case g.isOff() && limit == 0:
		limit = len(rest)
	case limit == 0:
		limit = g.smallBytes()
	case !g.isOff():
		limit = min(limit, g.limits.MaxBytes)
	}
	part := g.head(rest, limit)
	if part == "" { // Every page makes progress, however low the limit.
		_, size := utf8.DecodeRuneInString(rest)
		part = rest[:size]
	}
	end := start + len(part)
	note := fmt.Sprintf("\n\n[Bytes %d to %d of %d.]", start, end, len(text))
	if end < len(text) {
		q.Offset = end
		note += " Read on: " + reader.call(q)
	}
	return part + note
}

// readMatches gives an excerpt around each match from the offset on, whatever its case.
func (g *Guard) readMatches(text string, q query, reader *Reader) string {
	pattern := searchPattern(q.Search, text)
	var page strings.Builder
	position := runeStart(text, q.Offset)
	line := 1 + strings.Count(text[:position], "\n") // of position
	excerpts := 0
	for {
		match := pattern.FindStringIndex(text[position:])
		if match == nil {
			break
		}
		matchStart := position + match[0]
		matchEnd := position + match[1]
		matchLine := line + strings.Count(text[position:matchStart], "\n")
		line += strings.Count(text[position:matchEnd], "\n")
		position = matchEnd
		start, end := excerptAround(text, matchStart, matchEnd)
		excerpt := fmt.Sprintf("[A match in line %d, shown from offset %d]\n%s\n", matchLine, start, text[start:end])
		isFull := page.Len()+len(excerpt) > matchesBytes || !g.isSmall(page.String()+excerpt)
		if excerpts > 0 && (isFull || excerpts == q.Limit) {
			q.Offset = matchStart
			return page.String() + "[There are more matches.] Search on: " + reader.call(q)
		}
		page.WriteString(excerpt)
		excerpts++
	}
	if excerpts == 0 {
		return `[No match. "search" takes a plain text, not a pattern.]`
	}
	return page.String() + "[No more matches.]"
}

// searchPattern matches a text in any case, and also as JSON may escape it: many servers write AT&T as AT\u0026T.
func searchPattern(wanted, text string) *regexp.Regexp {
	mayBeEscaped := strings.Contains(text, `\`)
	var pattern strings.Builder
	for _, r := range wanted {
		spellings := []string{string(r)}
		isPlain := r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ')
		if mayBeEscaped && !isPlain {
			short := strings.Trim(strconv.Quote(string(r)), `"`)
			if r == '"' || r == '/' {
				short = `\` + string(r)
			}
			spellings = append(spellings, short, unicodeEscape(unicode.ToLower(r)), unicodeEscape(unicode.ToUpper(r)))
		}
		for i, spelling := range spellings {
			// JSON within a JSON string has more backslashes.
			spellings[i] = strings.Replace(regexp.QuoteMeta(spelling), `\\`, `\\+`, 1)
		}
		pattern.WriteString("(?:" + strings.Join(spellings, "|") + ")")
	}
	return regexp.MustCompile("(?i)" + pattern.String())
}

func unicodeEscape(r rune) string {
	var escape strings.Builder
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&escape, `\u%04x`, unit)
	}
	return escape.String()
}

// excerptAround widens a match to its line and the lines beside it, as far as contextBytes allows.
func excerptAround(text string, matchStart, matchEnd int) (start, end int) {
	start = runeStart(text, matchStart-contextBytes)
	end = runeStart(text, matchEnd+contextBytes)
	before := strings.SplitAfter(text[start:matchStart], "\n")
	after := strings.Split(text[matchEnd:end], "\n")
	start = matchStart - len(strings.Join(before[max(0, len(before)-2):], ""))
	end = matchEnd + len(strings.Join(after[:min(len(after), 2)], "\n"))
	return start, end
}
