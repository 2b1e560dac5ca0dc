package result

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func TestMain(m *testing.M) {
	jq.ServeIfChild()
	m.Run()
}

// A model gets results through a guard, and reads on.
type model struct {
	t      *testing.T
	guard  *Guard
	reader *Reader
}

func newModel(t *testing.T) model {
	t.Helper()
	store := NewStore(pi.Dirs{Agent: t.TempDir()}, false)
	return model{t, NewGuard(store, config.Guard{MaxBytes: 50 << 10, MaxLines: 2000}), NewReader(false, nil)}
}

func ofTexts(texts ...string) []byte {
	var blocks []string
	for _, text := range texts {
		blocks = append(blocks, textBlock(text))
	}
	return []byte(`{"content":` + rawjson.Array(blocks) + `}`)
}

func (m model) get(filter string, texts ...string) string {
	return Text(m.guard.Apply(m.t.Context(), ofTexts(texts...), Delivery{Reader: m.reader, Filter: filter}))
}

// read returns the text of ReadResult's answer or of its error.
func (m model) read(q query) string {
	arguments, _ := json.Marshal(q)
	text, err := m.guard.Read(m.t.Context(), arguments, m.reader)
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

var lastCall = regexp.MustCompile(`CallTool\(\{"name":"ReadResult","arguments":(\{.*\})\}\)$`)

// callIn returns the call that a text ends with. Its id is empty if there is none.
func callIn(text string) (q query) {
	if match := lastCall.FindStringSubmatch(text); match != nil {
		_ = json.Unmarshal([]byte(match[1]), &q)
	}
	return q
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func issues(count int) string {
	var items []string
	for i := range count {
		items = append(items, fmt.Sprintf(`{"number":%d,"title":"Issue %[1]d","id":1234567890123456789%[1]d,"user":{"login":"ann"},"body":%q}`, i, strings.Repeat("Some words. ", 100)))
	}
	return rawjson.Array(items)
}

func TestSmallResultsStayByteForByte(t *testing.T) {
	m := newModel(t)
	for _, text := range []string{"[\n" + strings.Repeat("  1.0,\n", 2900) + "2]", strings.Repeat("\n", 20<<10), strings.Repeat("long line ", 5000)} {
		assert.Equal(t, m.get("", text), text)
	}
	assert.Equal(t, len(m.reader.Given()), 0)
}

func TestJSONThatFitsWithoutIndentationIsGivenWhole(t *testing.T) {
	m := newModel(t)
	const item = `{"z": 1.10, "a": "\u00e9  x", "n": 12345678901234567890}`
	got := m.get("", "[\n"+strings.Repeat(strings.Repeat(" ", 200)+item+",\n", 100)+"0]")
	shown, note, _ := strings.Cut(got, "\n\n")
	assert.Equal(t, shown, "["+strings.Repeat(`{"z":1.10,"a":"\u00e9  x","n":12345678901234567890},`, 100)+"0]")
	expectParts(t, note, "without its indentation")
	expectParts(t, m.read(callIn(note)), item)
}

func TestOverviewEndsWithACallThatWorks(t *testing.T) {
	for name, texts := range map[string][]string{
		"a list":            {issues(30)},
		"from Windows":      {"\ufeff" + issues(30) + "\r\n"},
		"in a wrapper":      {`{"data":{"the issues":` + issues(30) + `},"total":30}`},
		"between sentences": {"Found these:", issues(30), "That is all."},
		"a block each":      rawjson.Elements(issues(30)),
		"JSON Lines":        {strings.Join(rawjson.Elements(issues(30)), "\n")},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(t)
			got := m.get("", texts...)
			expectParts(t, got, "only an overview", "[30 × {number:number,title,id:number,user:{login},body}]", "…27 more")
			got = strings.TrimSuffix(got, "\nThat is all.")
			expectParts(t, m.read(callIn(got)), `[{"number":0,"title":"Issue 0"},`, `"Issue 29"}]`)
		})
	}
}

func TestFilters(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	m := newModel(t)
	id := callIn(m.get("", issues(100))).ID
	for filter, want := range map[string]string{
		`.[7].id, .[7].id + 1`:        "12345678901234567897\n12345678901234567898",
		`.[] | select(.number > 100)`: "no output",
		`map(select(.number > 100))`:  "[]",
		`map({titel})`:                "error: the jq filter selected only nulls\nShape",
		`.items`:                      "user:{login}",
		`map(`:                        "not valid",
		`[env, $ENV]`:                 "[{},{}]",
		`import "x" as $x; $x`:        "not valid",
		`input`:                       "not valid",
		`.`:                           "only an overview",
		`.[0].number, halt`:           "0",
		`repeat(.)`:                   "the jq filter failed",
		`[repeat("x" * 1000000)]`:     "the jq filter failed",
	} {
		expectParts(t, m.read(query{ID: id, Filter: filter}), want)
	}
}

func TestFilterOnTheCallKeepsTheWholeResult(t *testing.T) {
	m := newModel(t)
	got := m.get("length", "Found these:", issues(3))
	expectParts(t, got, "Found these:\n3\n\nUnfiltered: ")
	expectParts(t, m.read(callIn(got)), issues(3))

	expectParts(t, m.get(".items", issues(30)), "The tool ran, but", "only an overview")
	expectParts(t, m.get(".items", "Sent."), "not JSON", "Sent.")
	failure := Error(`{"message":"no such repository"}`)
	assert.Equal(t, string(m.guard.Apply(t.Context(), failure, Delivery{Reader: m.reader, Filter: ".items"})), string(failure))
}

func TestSearchFindsEveryMatchOnManyLinesOrOne(t *testing.T) {
	for _, separator := range []string{"\n", " "} {
		m := newModel(t)
		var lines []string
		for i := range 9000 {
			lines = append(lines, fmt.Sprintf("line %d of the log", i+1))
			if i%50 == 49 {
				lines[i] = fmt.Sprintf("Échec (%d)", i+1)
			}
		}
		var pages string
		for q := (query{ID: callIn(m.get("", strings.Join(lines, separator))).ID, Search: "échec ("}); q.ID != ""; {
			page := m.read(q)
			pages += page
			q = callIn(page)
		}
		for i := 50; i <= 9000; i += 50 {
			expectParts(t, pages, fmt.Sprintf("line %d of the log%sÉchec (%d)", i-1, separator, i))
			if separator == "\n" {
				expectParts(t, pages, fmt.Sprintf("in line %d,", i))
			}
		}
	}
}

func TestOnlyTheReaderOfAResultCanReadIt(t *testing.T) {
	m := newModel(t)
	q := callIn(m.get("", issues(30)))
	other := model{t, m.guard, NewReader(false, []string{"r/../../x"})}
	expectParts(t, other.read(q), "given no result")
	expectParts(t, other.read(query{ID: "r/../../x"}), "no longer kept")
	resumed := model{t, m.guard, NewReader(false, m.reader.Given())}
	expectParts(t, resumed.read(q), "Issue 29")
}

func TestBadArgumentsSayWhatIsWrong(t *testing.T) {
	m := newModel(t)
	id := callIn(m.get("", issues(30))).ID
	for arguments, want := range map[string]string{
		`"filter":"."`:          `unknown field "filter"`,
		`"offset":"5"`:          `"offset" cannot be a JSON string`,
		`"offset":-1`:           "negative",
		`"offset":99999999`:     "past the end",
		`"jq":".","search":"a"`: "does not go with",
	} {
		_, err := m.guard.Read(t.Context(), fmt.Appendf(nil, `{"id":%q,%s}`, id, arguments), m.reader)
		expectParts(t, fmt.Sprint(err), want)
	}
}

func TestJSONThatCannotBeKeptGetsNoOverview(t *testing.T) {
	guard, dirs := newGuard(t, 30_000, 2000)
	assert.NoError(t, os.WriteFile(dirs.Own("").Path, nil, 0o600))
	got := model{t, guard, NewReader(false, nil)}.get("", issues(30))
	expectParts(t, got, issues(30)[:30_000], "could not be saved")
}

func TestTOONIsOnlyForWhatItMakesSmall(t *testing.T) {
	m := newModel(t)
	deliver := func(text string) string {
		return Text(m.guard.Apply(t.Context(), FromText(text), Delivery{Reader: m.reader, TOON: true}))
	}
	expectParts(t, deliver("["+strings.Repeat(`{"a long name":1,"b":2},`, 1000)+`{"a long name":1,"b":2}]`), "[1001]{")
	const nested = "[ [ [ [1], [2] ] ],                                                                 [[[3]]] ]"
	assert.Equal(t, deliver(nested), nested)
	expectParts(t, m.read(callIn(deliver(issues(30)))), `"Issue 29"`)
}

func anyJSON(depth int) *rapid.Generator[string] {
	quoted := rapid.Map(rapid.StringN(0, 200, -1), rawjson.Quote)
	scalar := rapid.OneOf(quoted, rapid.StringMatching(`null|true|-?[1-9][0-9]{0,25}(\.[0-9]{1,3})?`))
	if depth == 0 {
		return scalar
	}
	return rapid.Custom(func(t *rapid.T) string {
		values := rapid.SliceOfN(rapid.OneOf(scalar, anyJSON(depth-1)), 0, 9).Draw(t, "values")
		separator := rapid.SampledFrom([]string{",", ",\n                                        "}).Draw(t, "separator")
		if rapid.Bool().Draw(t, "isArray") {
			return "[" + strings.Join(values, separator) + "]"
		}
		for i := range values {
			values[i] = quoted.Draw(t, "key") + ":" + values[i]
		}
		return "{" + strings.Join(values, separator) + "}"
	})
}

func TestAnyPartOfAnyResultCanBeReadBackExactly(t *testing.T) {
	guard, _ := newGuard(t, 700, 40)
	anyText := rapid.OneOf(anyJSON(3), anyJSON(2), rapid.StringOfN(rapid.RuneFrom([]rune("a \n\r\"é€😀")), 0, 900, -1))
	rapid.Check(t, func(check *rapid.T) {
		m := model{t, guard, NewReader(false, nil)}
		texts := rapid.SliceOfN(anyText, 1, 3).Draw(check, "texts")
		whole := strings.Join(texts, "\n")
		shown := m.get("", texts...)
		if shown == whole {
			return
		}
		if len(m.reader.Given()) != 1 || !strings.Contains(shown, `"id":"`+m.reader.Given()[0]) {
			check.Fatalf("the result was changed, and does not say how to read it: %q", shown)
		}
		id := m.reader.Given()[0]

		var kept string
		for q := (query{ID: id, Limit: rapid.IntRange(1, 300).Draw(check, "limit") * 7}); q.ID != ""; {
			page := m.read(q)
			kept += page[:strings.LastIndex(page, "\n\n[Bytes ")]
			q = callIn(page)
		}
		if len(texts) == 3 && kept == texts[0]+"\n"+texts[2] && strings.Contains(shown, ":] "+texts[1]) {
			whole = kept // The text between two blocks of JSON was shown.
		} else if len(texts) == 3 && texts[1] == "" && kept == texts[0]+"\n"+texts[2] {
			whole = kept
		}
		before, after, found := strings.Cut(whole, kept)
		if !found || !strings.HasPrefix(shown, before) || !strings.HasSuffix(shown, after) {
			check.Fatalf("%q was shown and %q kept, of %q", shown, kept, whole)
		}
		switch {
		case strings.Contains(shown, "[This is all of the JSON"):
			if !strings.Contains(shown, parseDocument(kept).compact()) {
				check.Fatalf("%q is passed off as the whole", shown)
			}
		case !strings.Contains(shown, "[This is only an overview") && !strings.Contains(shown, "[Cut to "):
			check.Fatalf("%q does not say that it is a part", shown)
		}

		start := runeStart(kept, rapid.IntRange(0, len(kept)-1).Draw(check, "offset"))
		end := runeStart(kept, start+rapid.IntRange(4, 30).Draw(check, "length"))
		if page := m.read(query{ID: id, Offset: start, Limit: end - start}); !strings.HasPrefix(page, kept[start:end]+"\n\n[Bytes ") {
			check.Fatalf("bytes %d to %d of %q are %q", start, end, kept, page)
		}
	})
}
