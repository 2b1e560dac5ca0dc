package overview

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

// repeated joins count copies of a format, each with its number.
func repeated(format string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestText(t *testing.T) {
	o := Of(`{"total":4,"rows":[
		{"id":1,"tags":["a","b"],"owner":null,"the note":"` + strings.Repeat("x", 500) + `"},
		{"id":2,"tags":[],"owner":{"login":"ann","url":"https://example.com/a/very/long/address/indeed"}},
		{"id":"3","tags":["c"],"owner":null},
		{"id":4,"tags":[],"owner":null}]}`)
	assert.Equal(t, o.Text(1000), `Shape (a field with no type is a string; ? is not in every item):
{total:number,rows:[4 × {id:number|string,tags:[0-2 × string],owner:{login,url}|null,"the note"?}]}
First values (… marks what is left out):
{total:4,rows:[{id:1,tags:["a",…1 more],owner:null,"the note":"`+strings.Repeat("x", 79)+`…"},`+
		`{id:2,tags:[],owner:{login:"ann",url:"https://example.com/a/very/long…"}},{id:"3",tags:["c"],owner:null},…1 more]}`)
	assert.Equal(t, o.Filter(), ".rows | map({id})")
}

func TestItemsFieldsComeBeforeThoseOfNestedObjects(t *testing.T) {
	shape := Of(`[{"user":{` + repeated(`"detail%d":1`, 100) + `},"title":"a"}]`).Shape(30)
	if !strings.HasSuffix(shape, " fields},title}]") {
		t.Error(shape)
	}
}

func TestKeysThatAreDataAreCounted(t *testing.T) {
	o := Of(`{"packages":{` + repeated(`"lib/%d":{"version":"1"}`, 500) + `}}`)
	assert.Equal(t, strings.Split(o.Shape(100), "\n")[1], "{packages:{keys: 500 × {version}}}")
	assert.Equal(t, o.Filter(), ".packages | keys[:100]")
}

func FuzzOverview(f *testing.F) {
	for _, seed := range []string{
		`[]`, `{}`, `[[],{}]`, `{"":{"a b":[{"\\(":1}]}}`, `{"if":[{"end":1},2]}`, `{"a":[1],"a":{"b":"xxxxxxxxxxxx"}}`, `[{"id":1},null,"x"]`,
		strings.Repeat(`{"a":`, 40) + `[1]` + strings.Repeat("}", 40),
		strings.Repeat(`[`, 40) + strings.Repeat("]", 40),
		`[` + repeated(`{"key%d":"天気😀"}`, 400) + `]`,
		`{` + repeated(`"k%d":{`+repeated(`"j%d":[1,[2]]`, 100)+`}`, 100) + `}`,
		`{"` + strings.Repeat("😀", 999) + `":["` + strings.Repeat("😀", 999) + `"]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		if !rawjson.Valid(text) || !utf8.ValidString(text) || json.Unmarshal([]byte(text), &value) != nil {
			return
		}
		const budget = 500
		o := Of(text)
		if got := o.Text(budget); estimateTokens(got) > budget+50 || !utf8.ValidString(got) {
			t.Errorf("%d tokens: %s", estimateTokens(got), got)
		}
		query, err := gojq.Parse(o.Filter())
		assert.NoError(t, err)
		first, _ := query.Run(value).Next()
		if err, failed := first.(error); failed {
			t.Errorf("%s: %v", o.Filter(), err)
		}
	})
}
