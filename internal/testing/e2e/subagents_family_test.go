//go:build e2e

package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// A family is a home with the bridge installed, whose model plays both the parent and its children.
type family struct {
	*testbed.Home
	t     *testing.T
	model *testbed.Model
}

type speaker = func(testbed.Request) testbed.Reply

func newFamily(t *testing.T, parent, child speaker, ids ...string) family {
	t.Helper()
	f := family{Home: testbed.NewHome(t).WithNode(), t: t}
	f.model = f.Model(func(r testbed.Request) testbed.Reply {
		if isChild(r) {
			return child(r)
		}
		return parent(r)
	}, ids...)
	f.Run("install")
	return f
}

func systemPrompt(r testbed.Request) string {
	return strings.Join(r.Texts("system", "developer"), "\n")
}

func isChild(r testbed.Request) bool { return strings.Contains(systemPrompt(r), "You are a subagent") }

// heard is all that was put to the model, apart from its system prompt.
func heard(r testbed.Request) string { return strings.Join(r.Texts("user", "tool"), "\n") }

func turnsTaken(r testbed.Request) int { return len(r.Texts("assistant")) }

// steps plays each speaker once, and says "done" from then on.
func steps(speakers ...speaker) speaker {
	var turn atomic.Int64
	return func(r testbed.Request) testbed.Reply {
		if i := int(turn.Add(1)) - 1; i < len(speakers) {
			return speakers[i](r)
		}
		return testbed.Say("done")
	}
}

func says(text string) speaker {
	return func(testbed.Request) testbed.Reply { return testbed.Say(text) }
}

func delegation(agent, prompt string, more object) object {
	arguments := object{"subagent_type": agent, "prompt": prompt, "description": "about " + prompt}
	maps.Copy(arguments, more)
	return arguments
}

func inBackground() object { return object{"run_in_background": true} }

// delegates launches all in one turn.
func delegates(launches ...object) speaker {
	var reply testbed.Reply
	for _, arguments := range launches {
		reply.Calls = append(reply.Calls, testbed.ToolCall{Name: "subagent", Arguments: arguments})
	}
	return func(testbed.Request) testbed.Reply { return reply }
}

func firstChildID(r testbed.Request) string {
	return strings.TrimPrefix(regexp.MustCompile(`Subagent [0-9a-f]{8}`).FindString(heard(r)), "Subagent ")
}

// aboutChild calls a tool with the first child's id as the argument of that name.
func aboutChild(tool, name string, arguments object) speaker {
	return func(r testbed.Request) testbed.Reply {
		arguments[name] = firstChildID(r)
		return testbed.Call(tool, arguments)
	}
}

// held speaks only once gate is closed.
func held(gate <-chan struct{}, then speaker) speaker {
	return func(r testbed.Request) testbed.Reply {
		select {
		case <-gate:
		case <-r.Context.Done():
		}
		return then(r)
	}
}

func hangs(r testbed.Request) testbed.Reply { return held(nil, says("too late"))(r) }

func (f family) requests(ofChildren bool) []testbed.Request {
	return slices.DeleteFunc(f.model.Requests(), func(r testbed.Request) bool { return isChild(r) != ofChildren })
}

func (f family) awaitChildRequests(n int) {
	f.t.Helper()
	testbed.Eventually(f.t, "the children have asked the model", func() bool { return len(f.requests(true)) >= n })
}

// parentHeard is the parent's conversation as of its latest request.
func (f family) parentHeard() string {
	if requests := f.requests(false); len(requests) > 0 {
		return heard(requests[len(requests)-1])
	}
	return ""
}

func (f family) expect(text string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if strings.Count(text, part) != 1 {
			f.t.Errorf("want %q once in:\n%s", part, text)
		}
	}
}

func (f family) expectNone(text string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			f.t.Errorf("want no %q in:\n%s", part, text)
		}
	}
}

// expectRunning checks how many children are running, and that none has a process.
func (f family) expectRunning(parent *testbed.RPC, n int) {
	f.t.Helper()
	if list := parent.Slash("/subagents"); strings.Count(list, "is running") != n {
		f.t.Errorf("want %d running, have:\n%s", n, list)
	}
	if all := slices.DeleteFunc(f.Processes("pi"), func(p testbed.Process) bool { return p.Command != "pi" }); len(all) != 1 {
		f.t.Errorf("want one Pi, have %v", all)
	}
}

// expectTotals checks that Pi counts every answered request once, the children's too.
func (f family) expectTotals(parent *testbed.RPC, requests int) {
	f.t.Helper()
	stats := parent.Request(object{"type": "get_session_stats"})
	if tokens, cost := stats.Get("tokens.total").Int(), stats.Get("cost").Float(); tokens != int64(100*requests) || int(cost*10+0.5) != requests {
		f.t.Errorf("the totals are %d tokens and $%g, want those of %d requests", tokens, cost, requests)
	}
}

func awaitWidget(parent *testbed.RPC, text string) gjson.Result {
	return parent.Await("a widget with "+text, func(event gjson.Result) bool {
		return strings.Contains(event.Get("widgetLines").Raw, text)
	})
}

// allowAll picks each dialog's first option, and collects the titles.
func allowAll(parent *testbed.RPC) *[]string {
	var titles []string
	parent.Answer = func(dialog gjson.Result) object {
		titles = append(titles, dialog.Get("title").Str)
		return object{"value": dialog.Get("options.0").Str}
	}
	return &titles
}
