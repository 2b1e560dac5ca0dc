package pool

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A logListener wants the servers' log messages from some level up.
type logListener struct {
	level string
	hear  func(server string, params json.RawMessage)
}

// FollowLogs passes the params of each notifications/message to hear, in place of
// any earlier listener. Each server is told the level before its next use.
func (p *Pool) FollowLogs(level string, hear func(server string, params json.RawMessage)) {
	p.logs.Store(&logListener{level, hear})
}

func (s *Server) setLogLevel(ctx context.Context, c *connection) {
	if wanted := s.pool.logs.Load(); wanted != nil && c.logs.Swap(wanted) != wanted && c.client.Offers("logging") {
		// A call can do without its log.
		_, _ = c.client.Request(ctx, "logging/setLevel", rawjson.Object{}.With("level", rawjson.Quote(wanted.level)))
	}
}

func (p *Pool) notified(server, method string, params json.RawMessage) {
	if logs := p.logs.Load(); logs != nil && method == "notifications/message" {
		logs.hear(server, params)
	}
	if s := p.Server(server); s != nil && method == "notifications/resources/updated" {
		for _, subscriber := range s.subscribersOf(gjson.GetBytes(params, "uri").Str) {
			subscriber.updated()
		}
	}
}

type subscriber struct {
	uri     string
	updated func()
}

func (s *Server) subscribersOf(uri string) []*subscriber {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.subscribers)), func(other *subscriber) bool { return other.uri != uri })
}

// Subscribe has updated called at each change of a resource, until ctx or the
// connection ends. It calls subscribed once the server has agreed, and keeps the
// connection from going idle. updated must not wait for the server.
func (s *Server) Subscribe(ctx context.Context, uri string, subscribed, updated func()) error {
	me := &subscriber{uri, updated}
	params := rawjson.Object{}.With("uri", rawjson.Quote(uri))
	s.mu.Lock()
	s.subscribers[me] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.subscribers, me)
	}()
	return s.Use(ctx, func(conn Conn) error {
		if !conn.Offers("resources.subscribe") {
			return errors.New("the server takes no subscriptions")
		}
		if _, err := conn.Request(ctx, "resources/subscribe", params); err != nil {
			return err
		}
		subscribed()
		select {
		case <-conn.Done():
			return conn.Err()
		case <-ctx.Done():
		}
		if len(s.subscribersOf(uri)) == 1 {
			brief, cancel := context.WithTimeout(s.life, time.Second)
			defer cancel()
			_, _ = conn.Request(brief, "resources/unsubscribe", params) // At worst updates come that nobody hears.
		}
		return nil
	})
}
