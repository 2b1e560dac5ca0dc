package gateway

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
)

const (
	eager     = `"lifecycle":"eager"`
	keepAlive = `"lifecycle":"keep-alive"`
)

func TestLazyServerIdlesAfterTenMinutesAndComesBack(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.Start()
		r.expect("idle 0, idle 0")
		r.mustCall("a:read")
		time.Sleep(9 * time.Minute)
		r.mustCall("a:read")
		time.Sleep(9 * time.Minute)
		r.expect("connected 1, idle 0")
		time.Sleep(time.Minute)
		r.expect("idle 1, idle 0")
		r.mustCall("a:read")
		r.expect("connected 2, idle 0")
	})
}

func TestTheFirstResultAfterAnIdleStopSaysThatStateIsGone(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		for _, step := range []struct {
			pause time.Duration
			noted bool
		}{{0, false}, {time.Minute, false}, {time.Hour, true}, {0, false}} {
			time.Sleep(step.pause)
			answer, err := r.Call(r.t.Context(), Caller{}, Call{Name: "a:read"})
			r.check(err)
			if noted := bytes.Contains(answer.Encoded(), []byte(restartNote)); noted != step.noted {
				r.t.Errorf("after %v the result is %s", step.pause, answer.Encoded())
			}
		}
	})
}

func TestALongerLifetimeCountsForARunningServer(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.mustCall("a:read")
		r.configure(`{}`, `"lifecycle":"lazy-keep-alive"`, ``)
		r.Reload()
		time.Sleep(time.Hour)
		r.expect("connected 1, idle 0")
	})
}

func TestIdleTimeouts(t *testing.T) {
	for _, c := range []struct {
		name, settings, a, b string
		after                time.Duration
		want                 string
	}{
		{"the global one has not passed", `{"idleTimeout":30}`, ``, `"idleTimeout":1`, 29 * time.Minute, "connected 1, idle 1"},
		{"the global one has passed", `{"idleTimeout":30}`, ``, `"idleTimeout":0`, 30 * time.Minute, "idle 1, connected 1"},
		{"zero is never", `{"idleTimeout":0}`, ``, `"idleTimeout":0.5`, 24 * time.Hour, "connected 1, idle 1"},
		{"eager is never, unless it says", `{"idleTimeout":30}`, eager, eager + `,"idleTimeout":5`, 24 * time.Hour, "connected 1, idle 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, ``, ``, func(r *fixture) {
				r.configure(c.settings, c.a, c.b)
				r.Start()
				r.mustCall("a:read")
				r.mustCall("b:send")
				time.Sleep(c.after + time.Second)
				r.expect(c.want)
			})
		})
	}
}

func TestACallInFlightKeepsItsServer(t *testing.T) {
	scenario(t, `"idleTimeout":1`, ``, func(r *fixture) {
		r.mustCall("a:read")
		r.expectTime(time.Hour, func() { r.mustCall("a:wait") })
		r.expect("connected 1, idle 0")
		time.Sleep(time.Minute)
		r.expect("idle 1, idle 0")
	})
}

func TestOnlyKeepAliveComesBackByItself(t *testing.T) {
	scenario(t, eager, keepAlive, func(r *fixture) {
		r.Start()
		r.expect("connected 1, connected 1")
		r.stubs["a"].crash()
		r.stubs["b"].crash()
		time.Sleep(time.Second)
		r.expect("failed 1, connected 2")
		r.mustCall("a:read")
		r.expect("connected 2, connected 2")
	})
}

func TestKeepAliveBacksOffAndRespectsALaterDeny(t *testing.T) {
	scenario(t, ``, keepAlive, func(r *fixture) {
		b := r.stubs["b"]
		b.startErr = errors.New("no such file")
		r.Start()
		time.Sleep(10 * time.Minute)
		r.expect("idle 0, failed 17")
		b.change(func() { b.startErr = nil })
		time.Sleep(time.Minute)
		r.expect("idle 0, connected 18")

		r.permit(`{"b":"deny"}`)
		b.crash()
		time.Sleep(time.Hour)
		r.expect("idle 0, denied 18")
	})
}

func TestStartupTimeout(t *testing.T) {
	scenario(t, eager+`,"startupTimeoutMs":5000`, eager, func(r *fixture) {
		r.stubs["a"].delay, r.stubs["b"].delay = time.Hour, time.Hour
		r.expectTime(0, r.Start)
		r.expectTime(5*time.Second, func() { r.expectError("a:read", "did not start within 5s") })
		r.expect("failed 1, starting 1")
		r.expectTime(25*time.Second, func() { r.expectError("b:send", "did not start within 30s") })
	})
}

func TestAFailedStartFailsFastForAWhile(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		a := r.stubs["a"]
		a.delay, a.startErr = 3*time.Second, errors.New("no such database")
		r.expectError("a:read", "no such database")
		r.expectTime(0, func() { r.expectError("a__read", "no such database") })
		r.expect("failed 1, idle 0")

		a.change(func() { a.startErr = nil })
		time.Sleep(30 * time.Second)
		r.mustCall("a:read")
		r.expect("connected 2, idle 0")
	})
}

func TestReconnectAndSignInDoNotWaitOutAFailure(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		a, b := r.stubs["a"], r.stubs["b"]
		a.listErr, b.startErr = errors.New("not today"), client.ErrSignIn
		r.Discover(r.t.Context(), Caller{})
		r.expect("failed 1, needs sign-in 1")

		a.listErr, b.startErr = nil, nil
		r.check(r.Reconnect(r.t.Context(), Caller{}, "a"))
		r.mustCall("b:send")
		r.expect("connected 2, connected 2")
		r.check(r.Reconnect(r.t.Context(), Caller{}, "a"))
		r.expect("connected 3, connected 2")
	})
}

func TestParallelCallsShareOneStart(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.stubs["a"].delay = 2 * time.Second
		impatient, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		if _, err := r.Call(impatient, Caller{}, Call{Target: Target{"a", "read"}}); !errors.Is(err, context.DeadlineExceeded) {
			r.t.Errorf("a caller that gave up got %v", err)
		}
		r.expectTime(time.Hour+time.Second, func() {
			var calls sync.WaitGroup
			for range 64 {
				calls.Go(func() { r.mustCall("a__wait") })
			}
			calls.Wait()
		})
		if calls := r.stubs["a"].calls; len(calls) != 64 || r.stubs["a"].starts != 1 {
			r.t.Errorf("%d calls on %d starts", len(calls), r.stubs["a"].starts)
		}
	})
}

func TestACallIsNotSentAgainAfterACrash(t *testing.T) {
	scenario(t, keepAlive, ``, func(r *fixture) {
		r.Start()
		time.AfterFunc(time.Minute, r.stubs["a"].crash)
		r.expectError("a:wait", "exit status 3")
		time.Sleep(time.Minute)
		r.expect("connected 2, idle 0")
		if calls := r.stubs["a"].calls; len(calls) != 1 {
			r.t.Errorf("the server got %q", calls)
		}
	})
}

func TestReconfigureTouchesOnlyWhatChanged(t *testing.T) {
	scenario(t, eager, keepAlive, func(r *fixture) {
		r.Start()
		synctest.Wait()
		r.configure(`{}`, eager+`,"excludeTools":["drop"]`, keepAlive+`,"disabled":true`)
		time.Sleep(time.Minute)
		r.expect("connected 1, off 1")
		r.expectTools(r.Tools(Caller{}), "a__read a__wait")
		r.expectError("b__send", "switched off")

		r.configure(`{}`, eager+`,"args":["-v"]`, keepAlive)
		r.expect("connected 2, connected 2")
	})
}

func TestCloseEndsServersThatAreStillStarting(t *testing.T) {
	scenario(t, eager, keepAlive, func(r *fixture) {
		r.stubs["a"].delay = time.Hour
		r.Start()
		r.expect("starting 1, connected 1")
		r.expectTime(0, func() { r.check(r.Close()) })
		r.expectError("b:send", "canceled")
		r.expect("idle 1, idle 1")
	})
}
