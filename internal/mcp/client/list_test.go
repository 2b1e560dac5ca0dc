package client

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

func TestCursorsAreOpaque(t *testing.T) {
	page := func(tool, cursor string) string {
		return fmt.Sprintf(`{"tools":[{"name":%q}],"nextCursor":%s}`, tool, cursor)
	}
	for name, c := range map[string]struct {
		pages []string
		want  int
	}{
		"an empty cursor leads on":          {[]string{page("a", `""`), page("b", "null")}, 2},
		"an empty cursor leads to page one": {[]string{page("a", `"2"`), page("b", `""`), page("a", `"2"`)}, 2},
		"one cursor for every page":         {[]string{page("a", `"s"`), page("b", `"s"`), page("c", `"s"`), page("d", "null")}, 4},
		"an empty page in the middle":       {[]string{page("a", `"2"`), `{"tools":[],"nextCursor":"3"}`, page("b", "null")}, 2},
		"a circle":                          {[]string{page("a", `"x"`), page("b", `"y"`), page("a", `"x"`)}, 2},
	} {
		asked := 0
		server := scripted(t, "tools/list", func(context.Context, *jsonrpc.Conn, gjson.Result) string {
			asked++
			return c.pages[min(asked, len(c.pages))-1]
		})
		if tools, err := server.ListTools(t.Context()); len(tools) != c.want || asked != len(c.pages) || err != nil {
			t.Errorf("%s: %d requests gave %s, %v", name, asked, tools, err)
		}
	}
}

func TestAListHoldsAsLongAsItsShortestLivedPage(t *testing.T) {
	server := scripted(t, "tools/list", func(_ context.Context, _ *jsonrpc.Conn, params gjson.Result) string {
		if params.Get("cursor").Exists() {
			return `{"tools":[],"ttlMs":1e300}`
		}
		return `{"tools":[],"ttlMs":1500,"nextCursor":"2"}`
	})
	if list, err := server.List(t.Context(), Tools); err != nil || list.TTL == nil || *list.TTL != 1500*time.Millisecond {
		t.Errorf("got %+v, %v", list, err)
	}
}
