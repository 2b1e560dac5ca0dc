package gateway

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

func TestARefusalStartsNothing(t *testing.T) {
	for _, cache := range []string{"cold", "warm"} {
		t.Run(cache, func(t *testing.T) {
			scenario(t, `"excludeTools":["wait"]`, ``, func(r *fixture) {
				if cache == "warm" {
					r.warmCache()
				}
				r.permit(`{"*":"ask","a:drop":"deny"}`)
				r.expectError("a:drop", "denies")
				r.expectError("a__drop", "denies")
				r.expectError("a:read", "nobody")
				r.expectError("a:wait", "no tool")
				r.expectError("a__wait", "no tool")
				r.expectError("a:", "no tool")
				r.expect("idle 0, idle 0")
				r.expectTools(r.search("select:a__read,a__drop,wait,a:drop").Tools, "a__read")
			})
		})
	}
}

func TestAServerDeniedAsAWholeNeverStarts(t *testing.T) {
	scenario(t, keepAlive+`,"directTools":true`, eager, func(r *fixture) {
		r.permit(`{"*":"allow","a":"deny","b":"deny","b:send":"allow"}`)
		r.Start()
		r.expectTools(r.search("read send").Tools, "b__send")
		r.expectError("a__read", "denies")
		if err := r.Reconnect(r.t.Context(), Caller{}, "a"); !errors.Is(err, authz.ErrUnavailable) {
			r.t.Errorf("reconnecting: %v", err)
		}
		r.expect("denied 0, connected 1")
	})
}

func TestTheDecisionIsOnTheTrueName(t *testing.T) {
	scenario(t, `"toolPrefix":"none"`, ``, func(r *fixture) {
		r.stubs["a"].tools = []string{"drop.all", "b__send"}
		r.stubs["b"].tools = nil
		r.permit(`{"*":"allow","a:drop.all":"deny","a:b__send":"deny"}`)
		r.expectError("drop_all", "denies")
		r.expectError("a:b__send", "denies")
		r.expectError("b__send", "no tool") // That name is for b alone.
		r.expectError("a:DROP.ALL", "no tool")
		if calls := r.stubs["a"].calls; len(calls) > 0 {
			r.t.Errorf("the server got %q", calls)
		}
	})
}

func TestEachCallerHasItsOwnRulesAndItsOwnWayToAsk(t *testing.T) {
	scenario(t, `"approveTools":["drop"]`, ``, func(r *fixture) {
		r.check(r.dirs.Global("agents/explore.md").Write("---\npermission:\n  mcp:\n    b: deny\n---\n"))
		r.warmCache()
		r.expectTools(r.Tools(Caller{Caller: authz.Caller{Caller: policy.Caller{Agent: "explore"}}}), "a__read a__drop a__wait")
		r.expectTools(r.Tools(Caller{}), everyTool)

		var callers sync.WaitGroup
		for agent, choice := range map[string]string{"": policy.Once, "explore": policy.No} {
			callers.Go(func() {
				err := r.callAs(Caller{Caller: authz.Caller{Caller: policy.Caller{Agent: agent}, Prompter: prompt.Func(func(context.Context, prompt.Question) (prompt.Answer, error) {
					time.Sleep(time.Minute)
					return prompt.Answer{Value: choice}, nil
				})}}, "a__drop")
				if _, refused := errors.AsType[*policy.Refusal](err); refused != (choice == policy.No) {
					r.t.Errorf("%q answered %s and got %v", agent, choice, err)
				}
			})
		}
		r.expectTime(0, func() { r.mustCall("a__read") })
		callers.Wait()
		r.expect("connected 1, idle 0")
	})
}

func TestAToolThatIsExcludedDuringTheQuestionIsNotCalled(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.permit(`"ask"`)
		err := r.callAs(Caller{Caller: authz.Caller{Prompter: prompt.Func(func(context.Context, prompt.Question) (prompt.Answer, error) {
			r.configure(`{}`, `"excludeTools":["drop"]`, ``)
			return prompt.Answer{Value: policy.Once}, nil
		})}}, "a:drop")
		if !strings.Contains(policy.HintOf(err), "mcp.json:1") {
			r.t.Errorf("got %v", err)
		}
	})
}
