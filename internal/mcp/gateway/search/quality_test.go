package search

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// A labelled set has real tools, and queries with their right answers.
type labelledSet struct {
	Servers map[string]string
	Tools   []struct{ Server, Name, Description string }
	Queries []struct {
		Kind, Text string
		Right      []string
	}
}

// quality returns the percentages of a kind of query that find a right tool first, and among the first five.
func quality(t *testing.T, file, kind string) (first, firstFive float64) {
	data, err := os.ReadFile(testbed.Shared(t, "tool-search/"+file))
	var set labelledSet
	if err = cmp.Or(err, json.Unmarshal(data, &set)); err != nil {
		t.Fatal(err)
	}
	var documents []Document
	for _, tool := range set.Tools {
		documents = append(documents, Document{tool.Name, tool.Description, tool.Server + " " + printable.FirstLine(set.Servers[tool.Server], 200)})
	}
	index, queries := NewIndex(documents), 0.0
	for _, query := range set.Queries {
		if query.Kind != kind {
			continue
		}
		queries++
		place := slices.IndexFunc(index.Rank(query.Text), func(i int) bool { return slices.Contains(query.Right, set.Tools[i].Server+":"+set.Tools[i].Name) })
		if place == 0 {
			first++
		}
		if place >= 0 && place < 5 {
			firstFive++
		}
	}
	return 100 * first / queries, 100 * firstFive / queries
}

func TestQualityOnRealTools(t *testing.T) {
	for _, c := range []struct {
		file, kind       string
		first, firstFive float64
	}{
		{"azure.json", "prompt", 82, 97.5},
		{"livemcpbench.json", "agent", 49.5, 63.3},
		{"livemcpbench.json", "step", 46.1, 67},
	} {
		first, firstFive := quality(t, c.file, c.kind)
		t.Logf("%s, %s: %.1f first, %.1f in the first five", c.file, c.kind, first, firstFive)
		if first < c.first || firstFive < c.firstFive {
			t.Errorf("want %.1f and %.1f", c.first, c.firstFive)
		}
	}
}
