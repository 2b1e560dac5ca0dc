package gateway

import (
	"context"
	"encoding/json"
	"time"
)

// FollowLogs passes on the log messages of the caller's servers, as [pool.Pool.FollowLogs] does.
func (g *Gateway) FollowLogs(caller Caller, level string, hear func(server string, params json.RawMessage)) {
	g.pool.FollowLogs(level, func(server string, params json.RawMessage) {
		if _, err := g.reach(g.begin(caller), server); err == nil {
			hear(server, params)
		}
	})
}

// resubscribeAfter is the pause before a subscription that was lost is made again.
const resubscribeAfter = 5 * time.Second

// Subscribe calls updated at each change of a resource, until stop is called. It reads
// the resource first, so that only a caller who may read it can subscribe.
func (g *Gateway) Subscribe(ctx context.Context, caller Caller, read Call, updated func()) (stop func(), err error) {
	if _, err := g.Call(ctx, caller, read); err != nil {
		return nil, err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	outcomes := make(chan error, 1)
	ended := make(chan struct{})
	report := func(err error) {
		select {
		case outcomes <- err:
		default: // Only the first is waited for.
		}
	}
	go func() {
		defer close(ended)
		for life.Err() == nil {
			s, err := g.reach(g.begin(caller), read.Server)
			if err == nil {
				err = s.Explain(s.Subscribe(life, uriIn(read.Arguments), func() { report(nil) }, updated))
			}
			report(err)
			select {
			case <-time.After(resubscribeAfter):
			case <-life.Done():
			}
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	select {
	case err = <-outcomes:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}
