package pool

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

func keep(text string) string { return text }

func raw(texts ...string) (list []json.RawMessage) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

func TestListing(t *testing.T) {
	listing := NewListing("", raw(`{"name":"get_notes"}`, `{"name":"get_notes","description":"again"}`, `{"description":"nameless"}`), raw(
		`{"uri":"a:1","name":"  My -- README.md"}`, `{"uri":"a:2","name":"2024 report"}`, `{"uri":"a:3","name":"名前"}`,
		`{"uri":"a:4","name":"notes"}`, `{"uri":"a:5","name":"log"}`, `{"uri":"a:6","name":"LOG"}`,
		`{"uri":"a:1","name":"repeat"}`, `{"uri":"ui://app","name":"app"}`, `{"name":"nowhere"}`,
	), keep)
	var got []string
	for _, offer := range listing.Tools {
		got = append(got, offer.OriginalName)
	}
	want := []string{
		"get_notes", "get_my_readme_md", "get_resource_2024_report", "get_resource",
		names.ResourceTool("notes", "a:4"), names.ResourceTool("log", "a:5"), names.ResourceTool("log", "a:6"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheCacheHoldsNoSecret(t *testing.T) {
	c := cache{pi.Dirs{Agent: t.TempDir()}}
	server := &config.Server{Name: "db"}
	listing := NewListing("uses hunter2",
		raw(`{"name":"query","description":"as hunter2","inputSchema":{"properties":{"key":{"type":"string","default":"hunter2","$comment":"hunter2"}}},`+
			`"outputSchema":{"x-seen":["hunter2"]}}`),
		raw(`{"name":"users","uri":"db://me:hunter2@host/users"}`),
		strings.NewReplacer("hunter2", "[secret]").Replace)
	if err := c.save(server, listing); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(c.file(server).Path); strings.Contains(string(text), "hunter2") {
		t.Errorf("the cache has %s", text)
	}
	cached := c.load(server)
	if got := string(cached.Find("query").Input); got != `{"properties":{"key":{"type":"string"}},"type":"object"}` {
		t.Errorf("the schema is %s", got)
	}
	if live := listing.Find("get_users"); live.Address() != "db://me:hunter2@host/users" || cached.Find("get_users").Callable() {
		t.Errorf("live %+v, cached %+v", live, cached.Find("get_users"))
	}
}

func TestADamagedOrNewerCacheCountsAsNone(t *testing.T) {
	c := cache{pi.Dirs{Agent: t.TempDir()}}
	server := &config.Server{Name: "db"}
	for _, text := range []string{`{"version":4,"tools":[{"na`, `{"version":5,"tools":[]}`, `{"version":4}`, `null`, "\xff"} {
		if err := c.save(server, &Listing{}); err != nil || c.load(server) == nil {
			t.Fatalf("not saved anew: %v", err)
		}
		if err := os.WriteFile(c.file(server).Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if listing := c.load(server); listing != nil {
			t.Errorf("%q gives %+v", text, listing)
		}
	}
}

func TestRedactionNeverChangesAName(t *testing.T) {
	resources := raw(`{"name":"customer_data dump","uri":"db://customer_data/1"}`, `{"name":"log","uri":"db://customer_data/a"}`, `{"name":"log","uri":"db://customer_data/b"}`)
	tools := raw(`{"name":"drop_customer_data"}`)
	plain := NewListing("", tools, resources, keep)
	redacted := NewListing("", tools, resources, strings.NewReplacer("customer_data", "[secret]").Replace)
	if diff := cmp.Diff(plain.Names(), redacted.Names()); diff != "" || redacted.Find("get_customer_data_dump") == nil {
		t.Errorf("the names are %q: %s", redacted.Names(), diff)
	}
}

func TestToolsThatAModelCannotUseAreLeftOut(t *testing.T) {
	listing := NewListing("", raw(
		`{"name":"both","_meta":{"ui":{"visibility":["app","model"]}},"execution":{"taskSupport":"optional"}}`,
		`{"name":"app","_meta":{"ui":{"visibility":["app"]}}}`,
		`{"name":"task","execution":{"taskSupport":"required"}}`,
		`{"name":"header","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"a b"}}}}`,
	), nil, keep)
	if got := strings.Join(listing.Names(), " "); got != "both" || len(listing.Omitted) != 3 || listing.Find("app") != nil {
		t.Errorf("offered %q, and left out %q", got, listing.Omitted)
	}
}

func TestDefinitionsStayUsableUnderRedaction(t *testing.T) {
	tool := NewListing("", raw(`{"name":"query","description":"Query a postgres table (postgres). The password is postgres, as in db://me:postgres@host",`+
		`"inputSchema":{"properties":{"enum":{"enum":["postgres","mysql","k3y-77"],"default":"postgres"},"default":{"const":"k3y-77"},"password":{"title":"Try postgres"}}}}`),
		nil, strings.NewReplacer("postgres", "[secret]", "k3y-77", "[secret]").Replace).Find("query")
	if want := "Query a postgres table (postgres). The password is [secret], as in db://me:[secret]@host"; tool.Description != want {
		t.Errorf("the description is %q", tool.Description)
	}
	if want := `{"properties":{"enum":{"enum":["postgres","mysql"]},"default":{},"password":{"title":"Try [secret]"}},"type":"object"}`; string(tool.Input) != want {
		t.Errorf("the schema is %s", tool.Input)
	}
}

func TestAResourceIsKnownUnderEverySpellingOfItsURI(t *testing.T) {
	listing := NewListing("", nil, raw(`{"name":"key","uri":"file:///home/My%20Key"}`, `{"name":"page","uri":"https://host/a"}`), keep)
	for uri, want := range map[string]string{
		"file:///home/My%20Key": "get_key", "FILE://localhost/x/%2e%2e/home//my key/#top": "get_key", `file:\home\%4dy%20K` + "\tey?%zz": "get_key",
		"https://me@host:443/../a": "get_page", "https://host/b": "", "file:///home": "",
	} {
		got := ""
		if resources, _ := listing.ResourcesAt(uri); len(resources) > 0 {
			got = resources[0].Tool
		}
		if got != want {
			t.Errorf("%q is taken for %q, want %q", uri, got, want)
		}
	}
}
