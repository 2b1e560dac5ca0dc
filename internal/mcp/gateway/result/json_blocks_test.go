package result

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result/jq"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func resultOf(structured string, texts ...string) []byte {
	var blocks []string
	for _, text := range texts {
		blocks = append(blocks, textBlock(text))
	}
	result := rawjson.Object{}.With("content", rawjson.Array(blocks))
	if structured != "" {
		result.Set("structuredContent", structured)
	}
	return result.Bytes()
}

func filterInput(raw []byte) string {
	input, _ := JSON(raw)
	return input
}

func TestAFiltersInputHasOneShapeAtAnySize(t *testing.T) {
	guard, _ := newGuard(t, 50<<10, 2000)
	for _, rows := range []int{3, 300} {
		body := strings.Repeat("x", 100)
		list := func(row string) string { return rawjson.Array(slices.Repeat([]string{row}, rows)) }
		text := list(`{"body":"` + body + `"}`)
		for filter, raw := range map[string][]byte{
			"length":          resultOf(`{"result":`+list(`{"body":"`+body+`","note":null}`)+`}`, text),
			".|length":        resultOf("", strings.Repeat("Words. ", 20*rows), text),
			".log|length/100": resultOf(`{"log":"`+strings.Repeat(body, rows)+`","next":2}`, strings.Repeat(body, rows)),
		} {
			got := guard.Apply(t.Context(), ForFilter(raw), Delivery{Reader: NewReader(false, nil), Filter: filter})
			assert.Equal(t, strings.Contains("\n"+Text(got), fmt.Sprintf("\n%d\n", rows)), true, filter, rows)
		}
	}
}

func TestAFilterDoesNotSkipADamagedRecord(t *testing.T) {
	for _, damaged := range []string{`{"n":NaN}`, `[{"n":1},`, `[1, NaN]`, `[3,4`, `["a","b`, `[true,false`, `[NaN, 1]`, `[NaN]`} {
		assert.Equal(t, strings.Contains(filterInput(resultOf("", `{"n":1}`, damaged)), damaged), true, damaged)
	}
	assert.Equal(t, filterInput(resultOf(`{"result":[{"id":1}]}`, `{"id": 1}`)), `[{"id":1}]`)
	assert.Equal(t, filterInput(resultOf(`{"result":[]}`)), `[]`)
	assert.Equal(t, filterInput(resultOf(`{"result":["3.10","10115"]}`, "3.10", "10115")), `["3.10","10115"]`)
	assert.Equal(t, filterInput(resultOf("", "{name} was not set", "[1]")), "[1]")
	input, sentences := JSON(resultOf("", `{"n":1}`, "[3 results omitted]"))
	assert.Equal(t, input+" "+sentences, `{"n":1} [3 results omitted]`)
}

func TestSentencesKeepTheirOrderAndEndBeforeAFiltersOutput(t *testing.T) {
	blocks := []string{"Warning", `{"id":1}`, "Skipped:\n7", `{"id":2}`}
	expectParts(t, newModel(t).get(".[].id", blocks...), "7\n[End of the sentences. From the JSON:]\n1\n2")
	_, sentences := JSON(resultOf("", blocks...))
	assert.Equal(t, strings.HasPrefix(sentences, "Warning\n"), true, sentences)
}

func TestANullAmongAFiltersValuesStillGivesAnOverview(t *testing.T) {
	expectParts(t, newModel(t).get("null, .[]", issues(100)), "only an overview", "[101 × ")
}

func TestLargeJSONGetsAnOverviewBesideLongProse(t *testing.T) {
	guard, _ := newGuard(t, 50<<10, 2000)
	guard.limits.BytesSet = false
	raw := resultOf("", strings.Repeat("Words. ", 4000), rawjson.Array(slices.Repeat([]string{`{"id":1}`}, 9000)))
	got := Text(guard.Apply(t.Context(), raw, Delivery{Reader: NewReader(false, nil)}))
	assert.Equal(t, strings.Count(got, "Words."), 4000)
	assert.Equal(t, strings.Contains(got, "9000 ×"), true)
}

func TestDigitsThatAreNoNumbersAreNotJSON(t *testing.T) {
	for text, isJSON := range map[string]bool{"2024-10-15": false, "02134": false, "1\n007": false, "30 1234": false, "1\n-2\n3.5\n": true, "12": true} {
		_, err := jq.Run(t.Context(), ".", text)
		assert.Equal(t, err == nil, isJSON, text)
	}
}

func TestTheOverviewOfAListOfOneIsAList(t *testing.T) {
	guard, _ := newGuard(t, 20<<10, 2000)
	item := `{"body":"` + strings.Repeat("x", 30_000) + `"}`
	got := Text(guard.Apply(t.Context(), ForModel(resultOf(`{"result":[`+item+`]}`, item)), Delivery{Reader: NewReader(false, nil)}))
	assert.Equal(t, strings.Contains(got, "[1 × {body}]"), true, got)
}

func TestResourcesKeepTheirURIsWhenTheyBecomeText(t *testing.T) {
	guard, _ := newGuard(t, 50<<10, 2000)
	for _, size := range []int{10, 12_000} {
		resource := func(uri string) string {
			return `{"type":"resource","resource":{"uri":"` + uri + `","text":` + rawjson.Quote(`{"a":"`+strings.Repeat("x", size)+`"}`) + `}}`
		}
		raw := []byte(`{"content":[` + resource("env:dev") + `,` + resource("env:prod") + `]}`)
		for _, got := range []string{string(applied(guard, raw)), string(piContent(guard, raw)), Text(raw)} {
			assert.Equal(t, strings.Contains(got, "env:dev") && strings.Contains(got, "env:prod"), true, size)
		}
	}
}

func TestAFilterGetsAllOfTheJSONAndNothingElse(t *testing.T) {
	split := resultOf("", "Open:", `{"id":1}`, "Archived:", `{"id":2}`)
	assert.Equal(t, filterInput(split), `{"id":1}`+"\n"+`{"id":2}`)
	assert.Equal(t, strings.Contains(findJSON(read(split).blocks()).replaceWith("[1,2]").text, "Archived:"), true)
	assert.Equal(t, filterInput(resultOf(`{"items":[1,2,3],"total":3}`, "[1,2,3]")), "[1,2,3]")
}

func TestStructuredContentThatDiffersReachesTheModel(t *testing.T) {
	for structured, text := range map[string]string{
		`{"id":1234567890123456789}`: `{"id":1234567890123456800}`,
		`{"failed":5}`:               "5",
	} {
		got := Text(ForModel(resultOf(structured, text)))
		assert.Equal(t, strings.Contains(got, structured), true, got)
	}
}

func TestSearchGivesEachOfSeveralNearbyMatches(t *testing.T) {
	guard, _ := newGuard(t, 50<<10, 2000)
	got := guard.readMatches("failed E1, failed E2, failed E3", query{Search: "failed"}, NewReader(false, nil))
	assert.Equal(t, strings.Count(got, "[A match"), 3, got)
}

func TestSearchSeesThroughJSONEscapes(t *testing.T) {
	const text = `{"co":"AT\u0026T","url":"https:\/\/a.b\/c","name":"M\u00FCller \ud83d\ude00","note":"a \"b\"\nc"}`
	for _, wanted := range []string{"at&t", "https://a.b/c", "MÜLLER 😀", "a \"b\"\nc", `\u0026`} {
		assert.Equal(t, searchPattern(wanted, text).MatchString(text), true, wanted)
	}
	nested := rawjson.Quote(text)
	for _, wanted := range []string{"Müller", `a "b"`} {
		assert.Equal(t, searchPattern(wanted, nested).MatchString(nested), true, wanted)
	}
	assert.Equal(t, searchPattern("a.c", text).MatchString(text), false)
}
