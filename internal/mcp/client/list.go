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

// maxPages stops a list that never ends. The total size is limited too.
const maxPages = 10000

// A Kind is one of the lists that a server can have.
type Kind struct {
	name       string // for messages
	capability string
	method     string
	member     string // the member of a page that holds the items
	key        string // the member that identifies an item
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

// List reads one of the server's lists. It is empty if the server has no such list.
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

// readPages reads every page of a list. MCP requires following any cursor, even an empty
// or repeated cursor: a server that tracks the position itself may send the same cursor
// for each page. But many servers end a list with "", and some ignore cursors. So the
// list also ends when a repeated cursor brings no new items, or when the server refuses
// the cursor "".
func (c *Client) readPages(ctx context.Context, kind Kind) (List, error) {
	var list List
	r := request{method: kind.method}
	cursors := map[string]bool{}
	keys := map[string]bool{}
	size := 0
	for pages := 0; pages < maxPages && size <= jsonrpc.MaxMessage; pages++ {
		page, err := c.request(ctx, r)
		answer, answered := errors.AsType[*jsonrpc.Error](err)
		unsupported := answered && pages == 0 && answer.Code == jsonrpc.CodeMethodNotFound
		refusedEmptyCursor := answered && r.members.Get("cursor") == `""`
		switch {
		case unsupported, refusedEmptyCursor:
			return list, nil
		case err != nil:
			return List{}, err
		}
		before := len(list.Items)
		list.add(gjson.ParseBytes(page), kind, keys)
		cursor := gjson.GetBytes(page, "nextCursor")
		repeating := cursors[cursor.Raw] && len(list.Items) == before
		if cursor.Type == gjson.Null || repeating {
			return list, nil
		}
		r.members = rawjson.Object{}.With("cursor", cursor.Raw)
		cursors[cursor.Raw] = true
		size += len(page)
	}
	return List{}, fmt.Errorf("the list of %s is longer than 10,000 pages or 64 MiB", kind)
}

// add appends the items of a page that have not been seen, and keeps the shortest TTL.
func (l *List) add(page gjson.Result, kind Kind, keys map[string]bool) {
	for _, item := range page.Get(kind.member).ForEach {
		if key := cmp.Or(item.Get(kind.key).Str, item.Raw); item.IsObject() && !keys[key] {
			l.Items = append(l.Items, []byte(item.Raw))
			keys[key] = true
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
