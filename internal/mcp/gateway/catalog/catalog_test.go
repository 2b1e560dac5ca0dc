package catalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

func source(server, prefix string, tools ...string) Source {
	listing := &pool.Listing{}
	for _, tool := range tools {
		listing.Tools = append(listing.Tools, pool.ToolDefinition{OriginalName: tool})
	}
	return Source{&config.Server{Name: server, Prefix: prefix}, listing}
}

func namesOf(tools []*Tool) string {
	var list []string
	for _, t := range tools {
		list = append(list, t.Name)
	}
	return strings.Join(list, " ")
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
		got := namesOf(catalogOf(sources, []string{"theirs"}).Tools)
		if !regexp.MustCompile("^" + strings.ReplaceAll(want, "#", "[0-9a-f]{6}") + "$").MatchString(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesAreValidDistinctAndIndependentOfOrder(t *testing.T) {
	word := rapid.OneOf(rapid.StringMatching(`[ab._-]{1,3}`), rapid.StringMatching(`x{55,70}[ab]`), rapid.StringN(1, 4, -1).Filter(func(s string) bool { return s == strings.TrimSpace(s) }))
	isValid := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`).MatchString
	rapid.Check(t, func(t *rapid.T) {
		var sources, reversed []Source
		for _, server := range rapid.SliceOfNDistinct(word, 1, 4, rapid.ID).Draw(t, "servers") {
			prefix := rapid.SampledFrom([]names.PrefixMode{names.PrefixServer, names.PrefixNone, names.PrefixMCP}).Draw(t, "prefix").Of(server)
			tools := rapid.SliceOfNDistinct(word, 0, 6, rapid.ID).Draw(t, "tools")
			sources = append(sources, source(server, prefix, tools...))
			slices.Reverse(tools)
			reversed = slices.Insert(reversed, 0, source(server, prefix, tools...))
		}
		owners := func(c *Catalog) map[string][2]string {
			owners := map[string][2]string{}
			for _, tool := range c.Tools {
				if !isValid(tool.Name) || c.Named(tool.Name) != tool || !serversOf(sources).MayHaveAlias(tool.Server.Name, tool.Name) {
					t.Fatalf("%q of %q is named %q", tool.OriginalName, tool.Server.Name, tool.Name)
				}
				owners[tool.Name] = [2]string{tool.Server.Name, tool.OriginalName}
			}
			return owners
		}
		if a, b := owners(catalogOf(sources, nil)), owners(catalogOf(reversed, nil)); !maps.Equal(a, b) {
			t.Fatalf("in one order %v, in another %v", a, b)
		}
	})
}

func TestSearch(t *testing.T) {
	c := catalogOf([]Source{
		source("db", "db", "get_a", "get_b", "get_c", "get_d", "get_e", "get_f", "get", "hidden_get"),
		source("web", "web", "get"),
	}, nil)
	for query, want := range map[string]string{
		"get":                                 "db__get web__get db__get_a db__get_b db__get_c []",
		"db__get_f":                           "db__get_f db__get db__get_a db__get_b db__get_c []",
		"hidden":                              " []",
		"select: db__get_f , db:get_a,get_f,": "db__get_f db__get_a []",
		"select:get,db__hidden_get,no":        "db__get web__get [db__hidden_get no]",
		"get_f get_e db__get_d, db:get_c `get_b` mcp__db__get_a":      "db__get_f db__get_e db__get_d db__get_c db__get_b db__get_a []",
		"use get_f, get_e, get_d, get_c, get_b and get_a.":            "db__get_f db__get_e db__get_d db__get_c db__get_b db__get_a []",
		"Select: mcp__db__get_a db_get_b db.get-c DB/getD 'db:get_e'": "db__get_a db__get_b db__get_c db__get_d db__get_e []",
		"select:db,mcp__db,db__*,db.hiddenGet":                        " [db mcp__db db__* db.hiddenGet]",
		"select:get_a,get_b,get_c,get_d,get_e,get_f":                  "db__get_a db__get_b db__get_c db__get_d db__get_e db__get_f []",
	} {
		found := c.Search(query, func(t *Tool) bool { return t.OriginalName != "hidden_get" })
		if got := fmt.Sprint(namesOf(found.Tools), " ", found.Unknown); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func serversOf(sources []Source) *names.Servers {
	var servers []names.Server
	for _, s := range sources {
		servers = append(servers, names.Server{Name: s.Server.Name, Prefix: s.Server.Prefix})
	}
	return names.NewServers(servers)
}

func catalogOf(sources []Source, reserved []string) *Catalog {
	return New(serversOf(sources), sources, reserved)
}

func TestANameMeansTheSameToolWhateverIsCached(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sources []Source
		for _, server := range rapid.SliceOfNDistinct(rapid.StringMatching(`a[_-]{0,2}b?`), 2, 4, rapid.ID).Draw(t, "servers") {
			tools := rapid.SliceOfNDistinct(rapid.StringMatching(`[b_.]{1,4}`), 1, 4, rapid.ID).Draw(t, "tools")
			sources = append(sources, source(server, names.PrefixServer.Of(server), tools...))
		}
		all := catalogOf(sources, nil)
		for i := range sources {
			for _, alone := range New(serversOf(sources), sources[i:i+1], nil).Tools {
				if same := all.Named(alone.Name); same == nil || same.ToolDefinition != alone.ToolDefinition {
					t.Fatalf("%s is %s:%s only while no other server is listed", alone.Name, alone.Server.Name, alone.OriginalName)
				}
			}
		}
	})
}
