//go:build e2e

package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/toon"
)

const referenceTOON = `
import { readFileSync } from "node:fs";
import { encode } from "@toon-format/toon";
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((text) => encode(JSON.parse(text)))));`

func TestTOONAgreesWithTheReferenceEncoder(t *testing.T) {
	values := rapid.Custom(func(t *rapid.T) string { return drawJSON(t, 4) })
	inputs := make([]string, 5000)
	for seed := range inputs {
		inputs[seed] = values.Example(seed)
	}
	home := testbed.NewHome(t)
	reference := home.Script(referenceTOON)
	list, _ := json.Marshal(inputs)
	reference.Stdin = strings.NewReader(string(list))
	var want []string
	if err := json.Unmarshal([]byte(home.Must(reference)), &want); err != nil {
		t.Fatal(err)
	}
	forms := map[string]int{"]{": 0, ":]{": 0, "}}:": 0, "- [": 0, "\n  - ": 0}
	for i, input := range inputs {
		if got, err := toon.Encode([]byte(input)); string(got) != want[i] || err != nil {
			t.Fatalf("%s\ngot (%v):\n%s\nwant:\n%s", input, err, got, want[i])
		}
		for form := range maps.Keys(forms) {
			forms[form] += min(1, strings.Count(want[i], form))
		}
	}
	if slices.Min(slices.Collect(maps.Values(forms))) < 50 {
		t.Errorf("the values have too few tables or lists: %v", forms)
	}
}

// drawJSON draws only what JavaScript reads without loss: numbers that a float
// holds, and no key that is an integer, which it would move to the front.
func drawJSON(t *rapid.T, depth int) string {
	item := func() string { return drawJSON(t, depth-1) }
	switch rapid.IntRange(0, min(depth*6, 6)).Draw(t, "kind") {
	case 0:
		return drawPrimitive(t)
	case 1, 2:
		return drawArray(t, item)
	case 3, 4:
		return objectOf(drawKeys(t, 0), func(string) string { return item() })
	case 5:
		return drawArray(t, drawRecords(t, 2))
	}
	record := drawRecords(t, 2)
	return objectOf(drawKeys(t, 1), func(string) string { return record() })
}

// drawRecords returns a maker of objects that nearly always share one shape.
func drawRecords(t *rapid.T, depth int) func() string {
	keys, fields := drawKeys(t, 1), map[string]func() string{}
	for _, key := range keys {
		fields[key] = func() string { return drawPrimitive(t) }
		if depth > 0 && rapid.IntRange(0, 3).Draw(t, "nested") == 3 {
			fields[key] = drawRecords(t, depth-1)
		}
	}
	return func() string {
		if rapid.IntRange(0, 15).Draw(t, "odd") == 7 {
			return drawJSON(t, 1)
		}
		return objectOf(rapid.Permutation(keys).Draw(t, "order"), func(key string) string { return fields[key]() })
	}
}

func drawKeys(t *rapid.T, least int) []string {
	return rapid.SliceOfNDistinct(rapid.StringMatching(`[a-d]{0,2}|[0-9]?[a_.\- :"é\n][a0.]?`), least, 4, rapid.ID).Draw(t, "keys")
}

func objectOf(keys []string, value func(key string) string) string {
	members := make([]string, len(keys))
	for i, key := range keys {
		members[i] = rawjson.Quote(key) + ": " + value(key)
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func drawArray(t *rapid.T, item func() string) string {
	items := make([]string, rapid.IntRange(0, 4).Draw(t, "length"))
	for i := range items {
		items[i] = item()
	}
	return "[" + strings.Join(items, ",") + "]"
}

func drawPrimitive(t *rapid.T) string {
	return rapid.OneOf(
		rapid.Map(rapid.StringMatching(`(true|false|null|[-+#]|[0-9]{1,2}|[.eE]|[ \t\n\x00\x7f\x{a0}\x{feff}]|[,:|"\\/\[\]{}]|[a-z]{1,3}){0,4}`), rawjson.Quote),
		rapid.Map(rapid.StringN(0, 6, -1), rawjson.Quote),
		rapid.Map(rapid.Float64Range(-1e300, 1e300), func(f float64) string { return strconv.FormatFloat(f, 'e', -1, 64) }),
		rapid.StringMatching(`true|false|null|-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,6})?([eE][-+]?[0-2]?[0-9])?`),
	).Draw(t, "primitive")
}
