package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

type pipeLink struct {
	jsonrpc.Transport
	pipe net.Conn
}

func (l pipeLink) Close() { l.pipe.Close() }

type script func(ctx context.Context, server *jsonrpc.Conn, params gjson.Result) string

// scripted connects in memory to a server that answers one method, with a time limit of a minute.
func scripted(t *testing.T, method string, answer script) *Client {
	ours, theirs := net.Pipe()
	var server *jsonrpc.Conn
	server = jsonrpc.New(theirs, theirs, jsonrpc.Options{Calls: map[string]jsonrpc.Handler{
		"initialize": func(context.Context, *jsonrpc.Request) (json.RawMessage, error) { return []byte("{}"), nil },
		method: func(ctx context.Context, r *jsonrpc.Request) (json.RawMessage, error) {
			return []byte(answer(ctx, server, gjson.ParseBytes(r.Params))), nil
		},
	}})
	go func() { _ = server.Run(t.Context()) }()
	c, err := newDialer(config.Endpoint{RequestTimeout: time.Minute}, Options{}).open(t.Context(), pipeLink{jsonrpc.Stream(ours, ours), ours})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestTheTimeLimitCountsFromTheLastSignOfLife(t *testing.T) {
	slowPerson := Caller{Elicit: func(context.Context, json.RawMessage) (json.RawMessage, error) {
		time.Sleep(time.Hour)
		return []byte(`{"action":"decline"}`), nil
	}}
	for want, before := range map[time.Duration]func(context.Context, *jsonrpc.Conn, gjson.Result){
		time.Minute: func(context.Context, *jsonrpc.Conn, gjson.Result) {},
		6 * time.Minute: func(ctx context.Context, server *jsonrpc.Conn, params gjson.Result) {
			for range 10 {
				time.Sleep(30 * time.Second)
				_ = server.Notify(ctx, "notifications/progress", []byte(params.Get("_meta").Raw))
			}
		},
		time.Hour + time.Minute: func(ctx context.Context, server *jsonrpc.Conn, _ gjson.Result) {
			_, _ = server.Call(ctx, "elicitation/create", nil)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := scripted(t, "tools/call", func(ctx context.Context, server *jsonrpc.Conn, params gjson.Result) string {
				before(ctx, server, params)
				<-ctx.Done()
				return ""
			})
			start := time.Now()
			if _, err := c.CallTool(t.Context(), "t", nil, slowPerson); !errors.Is(err, ErrTimeout) || time.Since(start) != want {
				t.Errorf("ended after %v, not %v, with %v", time.Since(start), want, err)
			}
		})
	}
}

func TestAQuestionIsWithdrawnWithItsCall(t *testing.T) {
	c := scripted(t, "tools/call", func(ctx context.Context, server *jsonrpc.Conn, _ gjson.Result) string {
		_, _ = server.Call(context.WithoutCancel(ctx), "elicitation/create", nil)
		return ""
	})
	ctx, cancel := context.WithCancel(t.Context())
	withdrawn := make(chan bool)
	_, _ = c.CallTool(ctx, "t", nil, Caller{Elicit: func(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
		cancel()
		<-ctx.Done()
		close(withdrawn)
		return nil, ctx.Err()
	}})
	<-withdrawn
}

func TestListsThatWouldNeverEnd(t *testing.T) {
	stuck := scripted(t, "tools/list", func(context.Context, *jsonrpc.Conn, gjson.Result) string {
		return `{"tools":[{"name":"a"},7,null],"nextCursor":"same"}`
	})
	if tools, err := stuck.ListTools(t.Context()); len(tools) != 1 || err != nil {
		t.Errorf("tools = %s, %v", tools, err)
	}
	endless := scripted(t, "tools/list", func(_ context.Context, _ *jsonrpc.Conn, params gjson.Result) string {
		return fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, params.Get("cursor").Int()+1)
	})
	_, err := endless.ListTools(t.Context())
	wantError(t, err, "longer than 10,000 pages")
}

func TestAnUnknownKindOfResultIsAnError(t *testing.T) {
	c := scripted(t, "tools/call", func(context.Context, *jsonrpc.Conn, gjson.Result) string { return `{"resultType":"task","content":[]}` })
	c.session.Store(&session{stateless: true})
	if _, err := c.CallTool(t.Context(), "slow", nil, Caller{}); !strings.Contains(fmt.Sprint(err), `unknown resultType "task"`) {
		t.Errorf("the call ended with %v", err)
	}
}
