package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// maxPages, with the limit on a list's size, ends a list that never would.
const maxPages = 10000

// A Kind is one of the lists that a server can have.
type Kind struct {
	name       string // for a person
	capability string
	method     string
	member     string // of a page, with its items
	key        string // of an item, that tells it from the others
}

// The kinds of list.
var (
	Tools     = Kind{"tools", "tools", "tools/list", "tools", "name"}
	Resources = Kind{"resources", "resources", "resources/list", "resources", "uri"}
	Templates = Kind{"resource templates", "resources", "resources/templates/list", "resourceTemplates", "uriTemplate"}
	Prompts   = Kind{"prompts", "prompts", "prompts/list", "prompts", "name"}
)

func (k Kind) String() string { return k.name }

// A List has the items of every page, each as it came.
type List struct {
	Items []json.RawMessage
	// TTL is how long the server says that the list holds, or nil if it does not say.
	TTL *time.Duration
}

// List reads one of the server's lists. One that the server does not have is empty.
func (c *Client) List(ctx context.Context, kind Kind) (List, error) {
	// Some servers have tools without saying so.
	declared := c.Offers(kind.capability)
	if !declared && kind != Tools {
		return List{}, nil
	}
	list, err := c.readPages(ctx, kind)
	// No capability stands for templates, so a server may refuse in any way to list them.
	if isAnswer(err) && (!declared || kind == Templates) {
		return List{}, nil
	}
	if err == nil && kind == Tools && c.needsMirrors() {
		c.mirrors.Store(findMirrors(list.Items))
	}
	return list, err
}

// ListTools returns the items of the list of [Tools].
func (c *Client) ListTools(ctx context.Context) ([]json.RawMessage, error) {
	list, err := c.List(ctx, Tools)
	return list.Items, err
}

// readPages follows every cursor, as the protocol demands: also an empty one, and
// one that it has seen, which a server that keeps its place may send for each
// page. But many servers end a list with "", and some ignore cursors. So a list
// also ends when a known cursor comes with nothing new, or when "" is refused.
func (c *Client) readPages(ctx context.Context, kind Kind) (List, error) {
	var list List
	r, cursors, keys := request{method: kind.method}, map[string]bool{}, map[string]bool{}
	for pages, size := 0, 0; pages < maxPages && size <= jsonrpc.MaxMessage; pages++ {
		page, err := c.request(ctx, r)
		answer, answered := errors.AsType[*jsonrpc.Error](err)
		switch {
		case answered && pages == 0 && answer.Code == jsonrpc.CodeMethodNotFound, answered && r.members.Get("cursor") == `""`:
			return list, nil
		case err != nil:
			return List{}, err
		}
		before := len(list.Items)
		list.add(gjson.ParseBytes(page), kind, keys)
		cursor := gjson.GetBytes(page, "nextCursor")
		if cursor.Type == gjson.Null || cursors[cursor.Raw] && len(list.Items) == before {
			return list, nil
		}
		r.members, cursors[cursor.Raw], size = rawjson.Object{}.With("cursor", cursor.Raw), true, size+len(page)
	}
	return List{}, fmt.Errorf("the list of %s is longer than 10,000 pages or 64 MiB", kind)
}

// add takes in those items of a page whose keys are new.
func (l *List) add(page gjson.Result, kind Kind, keys map[string]bool) {
	for _, item := range page.Get(kind.member).ForEach {
		if key := cmp.Or(item.Get(kind.key).Str, item.Raw); item.IsObject() && !keys[key] {
			l.Items, keys[key] = append(l.Items, []byte(item.Raw)), true
		}
	}
	if ms := page.Get("ttlMs"); ms.Type == gjson.Number {
		const longest = 1e12 // milliseconds, well within a Duration
		ttl := time.Duration(min(max(ms.Num, 0), longest)) * time.Millisecond
		if l.TTL == nil || ttl < *l.TTL {
			l.TTL = &ttl
		}
	}
}
