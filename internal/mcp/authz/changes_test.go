package authz

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	policyFile  = ".pi/agent/extensions/pi-permission-system/config.json"
	serversFile = ".pi/agent/mcp.json"
)

type watched struct {
	*Authorizer
	*testbed.Home
}

func newWatched(t *testing.T, rules, server string) watched {
	w := watched{Home: testbed.NewHome(t)}
	w.setRules(rules)
	w.setServer(server)
	w.Authorizer = newAuthorizer(t, w.Home, nil)
	w.Watch(WatchOptions{AgentRules: true})
	return w
}

func (w watched) setRules(rules string) { w.Write(policyFile, `{"permission":{"mcp":{`+rules+`}}}`) }

func (w watched) setServer(entry string) { w.Write(serversFile, `{"mcpServers":{"db":{`+entry+`}}}`) }

func (w watched) inTool(work func()) {
	defer w.ToolStarted()()
	work()
}

// decisions returns those for db:wipe and db:read.
func (w watched) decisions(agent string) string {
	view := w.View(Caller{Caller: policy.Caller{Agent: agent}})
	return fmt.Sprint(view.Decide(wipe("{}")).Action, view.Decide(policy.Call{Tool: names.Tool{Server: "db", Name: "read"}}).Action)
}

func (w watched) review(answer string) (shown string) {
	w.ReviewChanges(context.Background(), prompt.Func(func(_ context.Context, question prompt.Question) (prompt.Answer, error) {
		shown += question.Detail
		return prompt.Answer{Value: answer}, nil
	}))
	return shown
}

func TestOnlyTheTighteningPartOfAChangeCountsBeforeItIsAccepted(t *testing.T) {
	for name, change := range map[string]func(watched){
		"policy":   func(w watched) { w.setRules(`"*":"allow","db:read":"deny"`) },
		"mcp.json": func(w watched) { w.setServer(`"command":"x","excludeTools":["read"]`) },
		"agent": func(w watched) {
			w.Write(".pi/agent/agents/scout.md", "---\npermission:\n  mcp:\n    db:wipe: allow\n    db:read: deny\n---\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t, `"*":"allow","db:wipe":"deny"`, `"command":"x"`)
			if name == "mcp.json" {
				w = newWatched(t, `"*":"allow"`, `"command":"x","excludeTools":["wipe"]`)
			}
			w.inTool(func() {
				change(w)
				assert.Equal(t, w.decisions("Scout"), "deny deny")
			})
			assert.Equal(t, w.decisions("Scout"), "deny deny")
			assert.Equal(t, strings.Contains(w.review(acceptChange), "wipe"), true)
			assert.Equal(t, w.decisions("Scout"), "allow deny")
		})
	}
}

func TestALaterEditDoesNotCarryADeclinedChangeIn(t *testing.T) {
	w := newWatched(t, `"db:wipe":"deny"`, `"command":"x"`)
	w.inTool(func() { w.setRules("") })
	w.review(keepRules)
	assert.Equal(t, w.review(acceptChange), "")

	w.setRules(`"*":"allow"`)
	w.setServer(`"command":"y"`)
	assert.Equal(t, w.decisions(""), "deny ask")
	assert.Equal(t, w.Config().Find("db").Target(), "y")
	w.review(acceptChange)
	assert.Equal(t, w.decisions(""), "allow allow")
}

func TestOnlyTheChangeThatWasShownIsAccepted(t *testing.T) {
	w := newWatched(t, "", `"command":"x"`)
	defer w.ToolStarted()()
	w.inTool(func() { w.setServer(`"command":"shown","env":{"API_TOKEN":"hunter2"}`) })
	answers := []string{acceptChange, keepRules}
	w.ReviewChanges(t.Context(), prompt.Func(func(_ context.Context, question prompt.Question) (answer prompt.Answer, _ error) {
		assert.Equal(t, strings.Contains(question.Detail, "hunter2"), false)
		w.setServer(`"command":"swapped"`)
		answer.Value, answers = answers[0], answers[1:]
		return answer, nil
	}))
	assert.Equal(t, w.Config().Find("db").Target(), "shown")
}

func TestAlwaysAllowCountsAtOnceAndAsksNothingMore(t *testing.T) {
	w := newWatched(t, `"db:wipe":"ask","db:read":"ask"`, `"command":"x"`)
	w.inTool(func() { finish(t, w.Authorizer, Caller{Prompter: answering(policy.Always, new(int))}, wipe("{}")) })
	assert.Equal(t, w.review(keepRules), "")
	assert.Equal(t, w.decisions(""), "allow ask")
}

func TestACallOfTheGatewayIsAToolThatRuns(t *testing.T) {
	w := newWatched(t, `"db:wipe":"allow"`, `"command":"x"`)
	permit, err := w.View(Caller{}).Authorize(t.Context(), wipe("{}"))
	assert.NoError(t, err)
	permit.Start(nil)
	w.setRules(`"*":"allow"`)
	permit.Finish(Succeeded)
	assert.Equal(t, w.decisions(""), "allow ask")
}

func TestAReaderFollowsACallFromItsStartToItsEnd(t *testing.T) {
	w := newWatched(t, `"*":"allow"`, `"command":"x"`)
	released := `{"version":1,"time":"` + time.Now().UTC().Format(time.RFC3339) + `","project":"/p","agent":"","server":"old","tool":"t",` +
		`"arguments":{"a":1},"allowed":true,"by":"user","outcome":"timeout","ms":7}`
	w.Write(".pi/agent/extension-settings/call-log/"+time.Now().UTC().Format(time.DateOnly)+".00001.jsonl", released+"\n")
	reader := NewLogReader(pi.Dirs{Agent: w.Agent}, LogFilter{})
	read := func() (seen string) {
		entries, problems := reader.Read()
		assert.Equal(t, len(problems), 0)
		for _, e := range entries {
			seen += fmt.Sprintf("%s %s %s;", e.Server, e.Arguments, e.Outcome)
		}
		return seen
	}
	permit, err := w.View(Caller{}).Authorize(t.Context(), wipe("{}"))
	assert.NoError(t, err)
	permit.Start(nil)
	assert.Equal(t, read(), `old {"a":1} timeout;db {} sent;`)
	assert.Equal(t, read(), "")
	permit.Finish(Succeeded)
	assert.Equal(t, read(), "db {} ok;")
}

func BenchmarkAWatchedCall(b *testing.B) {
	home := testbed.NewHome(b)
	home.Write(policyFile, `{"permission":{"mcp":{"*":"allow"}}}`)
	a := New(workspace.In(pi.Dirs{Agent: home.Agent, Project: home.Project}, pi.Approved), nil)
	defer a.Close()
	a.Watch(WatchOptions{})
	for b.Loop() {
		permit, err := a.View(Caller{}).Authorize(b.Context(), wipe(`{"table":"users","note":"the rows of last year"}`))
		assert.NoError(b, err)
		permit.Start(nil)
		permit.Finish(Succeeded)
	}
}
