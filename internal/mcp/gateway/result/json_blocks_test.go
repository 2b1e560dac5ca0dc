package result

import (
	"strings"
	"testing"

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

func TestAFilterGetsAllOfTheJSONAndNothingElse(t *testing.T) {
	split := resultOf("", "Open:", `{"id":1}`, "Archived:", `{"id":2}`)
	assert.Equal(t, JSON(split), `{"id":1}`+"\n"+`{"id":2}`)
	assert.Equal(t, strings.Contains(findJSON(read(split).blocks()).replaceWith("[1,2]").text, "Archived:"), true)
	assert.Equal(t, JSON(resultOf(`{"items":[1,2,3],"total":3}`, "[1,2,3]")), "[1,2,3]")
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

func TestSearchSeesThroughJSONEscapes(t *testing.T) {
	const text = `{"co":"AT\u0026T","url":"https:\/\/a.b\/c","name":"M\u00FCller \ud83d\ude00","note":"a \"b\"\nc"}`
	for _, wanted := range []string{"at&t", "https://a.b/c", "MÜLLER 😀", "a \"b\"\nc", `\u0026`} {
		assert.Equal(t, searchPattern(wanted, text).MatchString(text), true, wanted)
	}
	assert.Equal(t, searchPattern("a.c", text).MatchString(text), false)
}
