package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

func keep(text string) string { return text }

func raw(texts ...string) (list []json.RawMessage) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

func source(server, prefix string, tools ...string) Source {
	listing := &Listing{}
	for _, tool := range tools {
		listing.Offers = append(listing.Offers, Offer{Own: tool})
	}
	return Source{&config.Server{Name: server, Prefix: prefix}, listing}
}

func namesOf(tools []*Tool) string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return strings.Join(names, " ")
}

func TestNames(t *testing.T) {
	long := strings.Repeat("long", 20)
	for want, sources := range map[string][]Source{
		`db__get-sum db__a_b_# db__a_b db__caf_`: {source("db", "db", "get-sum", "a.b", "a_b", "café")},
		`bash_# ToolSearch_# theirs_# query`:     {source("db", "", "bash", "ToolSearch", "theirs", "query")},
		`query_# query_# send`:                   {source("a", "", "query"), source("b", "", "query", "send")},
		`db__(long){13}l_#`:                      {source("db", "db", long)},
		`(long){12}lo__query_#`:                  {source(long, long, "query")},
	} {
		got := namesOf(New(sources, []string{"theirs"}).Tools)
		if !regexp.MustCompile("^" + strings.ReplaceAll(want, "#", "[0-9a-f]{6}") + "$").MatchString(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesAreValidDistinctAndIndependentOfOrder(t *testing.T) {
	word := rapid.OneOf(rapid.StringMatching(`[ab._-]{1,3}`), rapid.StringMatching(`x{55,70}[ab]`), rapid.StringN(1, 4, -1))
	isValid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString
	rapid.Check(t, func(t *rapid.T) {
		var sources, reversed []Source
		for _, server := range rapid.SliceOfNDistinct(word, 1, 4, rapid.ID).Draw(t, "servers") {
			prefix := rapid.SampledFrom([]string{server, ""}).Draw(t, "prefix")
			tools := rapid.SliceOfNDistinct(word, 0, 6, rapid.ID).Draw(t, "tools")
			sources = append(sources, source(server, prefix, tools...))
			slices.Reverse(tools)
			reversed = slices.Insert(reversed, 0, source(server, prefix, tools...))
		}
		owners := func(c *Catalog) map[string][2]string {
			owners := map[string][2]string{}
			for _, tool := range c.Tools {
				if !isValid(tool.Name) || c.Named(tool.Name) != tool || !MayName(tool.Server.Prefix, tool.Name) {
					t.Fatalf("%q of %q is named %q", tool.Own, tool.Server.Name, tool.Name)
				}
				owners[tool.Name] = [2]string{tool.Server.Name, tool.Own}
			}
			return owners
		}
		if a, b := owners(New(sources, nil)), owners(New(reversed, nil)); !maps.Equal(a, b) {
			t.Fatalf("in one order %v, in another %v", a, b)
		}
	})
}

func TestListing(t *testing.T) {
	listing := NewListing("", raw(`{"name":"get_notes"}`, `{"name":"get_notes","description":"again"}`, `{"description":"nameless"}`), raw(
		`{"uri":"a:1","name":"  My -- README.md"}`, `{"uri":"a:2","name":"2024 report"}`, `{"uri":"a:3","name":"名前"}`,
		`{"uri":"a:4","name":"notes"}`, `{"uri":"a:5","name":"log"}`, `{"uri":"a:6","name":"LOG"}`,
		`{"uri":"a:1","name":"repeat"}`, `{"uri":"ui://app","name":"app"}`, `{"name":"nowhere"}`,
	), keep)
	var got []string
	for _, offer := range listing.Offers {
		got = append(got, offer.Own)
	}
	want := []string{
		"get_notes", "get_my_readme_md", "get_resource_2024_report", "get_resource",
		"get_notes" + suffix("a:4"), "get_log" + suffix("a:5"), "get_log" + suffix("a:6"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSearch(t *testing.T) {
	c := New([]Source{
		source("db", "db", "get_a", "get_b", "get_c", "get_d", "get_e", "get_f", "get", "hidden_get"),
		source("web", "web", "get"),
	}, nil)
	for query, want := range map[string]string{
		"get":                                 "db__get web__get db__get_a db__get_b db__get_c []",
		"db__get_f":                           "db__get_f db__get db__get_a db__get_b db__get_c []",
		"hidden":                              " []",
		"select: db__get_f , db:get_a,get_f,": "db__get_f db__get_a []",
		"select:get,db__hidden_get,no":        "db__get web__get [db__hidden_get no]",
		"select:get_a,get_b,get_c,get_d,get_e,get_f": "db__get_a db__get_b db__get_c db__get_d db__get_e db__get_f []",
	} {
		found := c.Search(query, func(t *Tool) bool { return t.Own != "hidden_get" })
		if got := fmt.Sprint(namesOf(found.Tools), " ", found.Unknown); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func TestTheCacheHoldsNoSecret(t *testing.T) {
	cache, server := Cache{pi.Dirs{Agent: t.TempDir()}}, &config.Server{Name: "db"}
	listing := NewListing("uses hunter2",
		raw(`{"name":"query","description":"as hunter2","inputSchema":{"properties":{"key":{"type":"string","default":"hunter2","$comment":"hunter2"}}},`+
			`"outputSchema":{"x-seen":["hunter2"]}}`),
		raw(`{"name":"users","uri":"db://me:hunter2@host/users"}`),
		strings.NewReplacer("hunter2", "[secret]").Replace)
	if err := cache.Save(server, listing); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(cache.file(server).Path); strings.Contains(string(text), "hunter2") {
		t.Errorf("the cache has %s", text)
	}
	cached := cache.Load(server)
	if got := string(cached.Find("query").Input); got != `{"properties":{"key":{"type":"string"}},"type":"object"}` {
		t.Errorf("the schema is %s", got)
	}
	if live := listing.Find("get_users"); live.Address() != "db://me:hunter2@host/users" || cached.Find("get_users").Callable() {
		t.Errorf("live %+v, cached %+v", live, cached.Find("get_users"))
	}
}

func TestADamagedOrNewerCacheCountsAsNone(t *testing.T) {
	cache, server := Cache{pi.Dirs{Agent: t.TempDir()}}, &config.Server{Name: "db"}
	for _, text := range []string{`{"version":1,"offers":[{"na`, `{"version":2,"offers":[]}`, `{"version":1}`, `null`, "\xff"} {
		if err := cache.Save(server, &Listing{}); err != nil || cache.Load(server) == nil {
			t.Fatalf("not saved anew: %v", err)
		}
		if err := os.WriteFile(cache.file(server).Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if listing := cache.Load(server); listing != nil {
			t.Errorf("%q gives %+v", text, listing)
		}
	}
}
