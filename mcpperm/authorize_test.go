package mcpperm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

// A person gives the same answer to every question.
type person struct {
	answer    mcpperm.Answer
	meanwhile func()
	questions []mcpperm.Question
}

func saying(choice mcpperm.Choice) *person { return &person{answer: mcpperm.Answer{Choice: choice}} }

func (p *person) ask(_ context.Context, question mcpperm.Question) (mcpperm.Answer, error) {
	p.questions = append(p.questions, question)
	if p.meanwhile != nil {
		p.meanwhile()
	}
	return p.answer, nil
}

func (p *person) authorize(manager *mcpperm.Manager, subject mcpperm.Subject) error {
	return manager.Authorize(context.Background(), mcpperm.Request{Subject: subject, Ask: p.ask})
}

func choices(question mcpperm.Question) string {
	var names []string
	for _, option := range question.Options {
		names = append(names, string(option.Choice))
	}
	return strings.Join(names, " ")
}

func refusalOf(t *testing.T, err error) *mcpperm.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*mcpperm.Refusal](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	return refusal
}

func TestHowLongAnAnswerLasts(t *testing.T) {
	for choice, want := range map[mcpperm.Choice]int{mcpperm.Once: 3, mcpperm.ForSession: 2, mcpperm.Always: 1} {
		h, p := newHome(t), saying(choice)
		session := h.manager()
		for _, manager := range []*mcpperm.Manager{session, session, h.manager()} {
			assert.NoError(t, p.authorize(manager, read))
		}
		if len(p.questions) != want {
			t.Errorf("%s: asked %d times in two sessions, want %d", choice, len(p.questions), want)
		}
		expect(t, session.Decide(wipe), mcpperm.Ask, "")
	}
}

func TestAServerIsAllowedForTheSessionExceptWhereARuleSinglesOutACall(t *testing.T) {
	h := newHome(t).write(globalFile, `{"permission":{"mcp":{"db:run(sql=*drop*)":"ask","db:wipe":"deny","db:send":"ask"}}}`)
	session := h.manager()
	assert.NoError(t, saying(mcpperm.ServerForSession).authorize(session, read))
	run := func(sql string) mcpperm.Subject {
		return mcpperm.Invocation{Subject: mcpperm.Tool{Server: "db", Name: "run"}, Arguments: []byte(`{"sql":"` + sql + `"}`)}
	}
	expect(t, session.Decide(run("select")), mcpperm.Allow, "")
	assert.Equal(t, session.Decide(run("drop")).Action, mcpperm.Ask)
	assert.Equal(t, session.Decide(mcpperm.Tool{Server: "db", Name: "send"}).Action, mcpperm.Ask)
	assert.Equal(t, session.Decide(wipe).Action, mcpperm.Deny)
	assert.Equal(t, h.manager().Decide(read).Action, mcpperm.Ask)
}

func TestAlwaysIsOfferedOnlyWhereItWouldHold(t *testing.T) {
	for name, tt := range map[string]struct {
		file, content string
		subject       mcpperm.Subject
		want          string
	}{
		"after a broad ask":    {globalFile, `{"permission":{"mcp":"ask"}}`, read, "once session always server-session server no"},
		"for another mode":     {globalFile, `{}`, mcpperm.Call{Connect: "db"}, "once session always no"},
		"under a tool rule":    {globalFile, `{"permission":{"db_read":"ask"}}`, read, "once session no"},
		"under a project":      {projectFile, `{"permission":{"mcp":{"db":"ask"}}}`, read, "once session server-session no"},
		"a name with a star":   {globalFile, `{}`, mcpperm.Tool{Server: "db", Name: "*"}, "once session server-session server no"},
		"an unknown server":    {globalFile, `{}`, mcpperm.Call{Tool: "read"}, "once session no"},
		"with a broken policy": {projectFile, `{`, read, "once no"},
	} {
		p := saying(mcpperm.Always)
		err := p.authorize(newHome(t).write(tt.file, tt.content).manager(), tt.subject)
		if got := choices(p.questions[0]); got != tt.want || (err == nil) != strings.Contains(got, "always") {
			t.Errorf("%s: offered %q and ended with %v, want %q", name, got, err, tt.want)
		}
	}
}

func TestAlwaysInThisProjectNeedsItsTrust(t *testing.T) {
	for _, trusted := range []bool{false, true} {
		session := newHome(t).open(mcpperm.Options{Servers: []string{"db"}, Approval: pi.FlagApproval(trusted, false)})
		p := saying(mcpperm.AlwaysInProject)
		err := p.authorize(session, read)
		assert.Equal(t, strings.Contains(choices(p.questions[0]), "project"), trusted)
		assert.Equal(t, err == nil && session.Decide(read).Action == mcpperm.Allow, trusted)
	}
}

func TestQuestionShowsEveryArgumentAsText(t *testing.T) {
	p := saying(mcpperm.Once)
	arguments := `{"padding": "` + strings.Repeat("x", 5000) + `", "sql": "a\n  b: 1", "a\u001b[2J": {"drop": true}}`
	assert.NoError(t, newHome(t).manager().Authorize(t.Context(), mcpperm.Request{
		Caller: scout, Subject: mcpperm.Tool{Server: "db", Name: "run\nOK"}, Arguments: []byte(arguments), Ask: p.ask,
	}))
	question := p.questions[0]
	if want := `Allow the call to db:run\nOK for the agent scout?`; question.Title != want {
		t.Errorf("the title is %q, want %q", question.Title, want)
	}
	for _, want := range []string{strings.Repeat("x", 5000), "sql:\n    │ a\n    │   b: 1\n", `a\x1b[2J: {"drop":true}`, "No rule allows this call."} {
		if !strings.Contains(question.Detail, want) {
			t.Errorf("%q lacks %q", question.Detail, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	manager := withGlobal(t, `{"mcp":{"db:wipe":{"action":"deny","reason":"production data"}}}`)
	no := &person{answer: mcpperm.Answer{Choice: mcpperm.No, Reason: "use the replica"}}
	failing := func(context.Context, mcpperm.Question) (mcpperm.Answer, error) {
		return mcpperm.Answer{Choice: mcpperm.Once}, os.ErrClosed
	}
	for _, tt := range []struct {
		request       mcpperm.Request
		message, hint string
	}{
		{mcpperm.Request{Subject: wipe, Yes: true}, `the rule "db:wipe" denies it (production data)`, "config.json:1"},
		{mcpperm.Request{Subject: read, Ask: no.ask}, "the user said no (use the replica)", ""},
		{mcpperm.Request{Subject: read, Ask: failing}, "asking failed", "mcp allow db:read"},
		{mcpperm.Request{Subject: read}, "nobody is there to ask", "run: extension-settings mcp allow db:read"},
		{mcpperm.Request{Subject: mcpperm.Tool{Server: "-a", Name: "it's $x"}}, "nobody", "allow " + printable.ShellArgument("-a:it's $x")},
		{mcpperm.Request{Subject: mcpperm.Tool{Server: "db", Name: "*"}}, "nobody", "Approval is needed because"},
	} {
		got := refusalOf(t, manager.Authorize(t.Context(), tt.request))
		if !strings.Contains(got.Message, tt.message) || !strings.Contains(got.Hint, tt.hint) || strings.Contains(got.Message, "mcp allow") {
			t.Errorf("got %q and %q, want %q and %q", got.Message, got.Hint, tt.message, tt.hint)
		}
	}
}

func TestYesDoesNotAnswerForABrokenPolicy(t *testing.T) {
	h := newHome(t)
	manager, request := h.manager(), mcpperm.Request{Subject: read, Yes: true}
	assert.NoError(t, manager.Authorize(t.Context(), request))
	h.permit(globalFile, `{"*":"allow"}`).write(projectFile, "{")
	if got := refusalOf(t, manager.Authorize(t.Context(), request)); !strings.Contains(got.Message, h.path(projectFile)) {
		t.Errorf("%q does not name the file", got.Message)
	}
}

func TestDenyWrittenDuringTheQuestionHolds(t *testing.T) {
	h, p := newHome(t), saying(mcpperm.Once)
	p.meanwhile = func() { h.permit(globalFile, `{"mcp":"deny"}`) }
	expect(t, refusalOf(t, p.authorize(h.manager(), read)).Decision, mcpperm.Deny, "")
}

func TestAlwaysThatCannotBeSavedAsksAgain(t *testing.T) {
	h, p := newHome(t), saying(mcpperm.Always)
	p.meanwhile = func() {
		if h.permit(globalFile, `[]`); len(p.questions) > 1 {
			p.answer.Choice = mcpperm.Once
		}
	}
	assert.NoError(t, p.authorize(h.manager(), read))
	if again := p.questions[1]; choices(again) != "once session no" || !strings.Contains(again.Detail, "was not saved") {
		t.Errorf("the second question is %+v", again)
	}
}

func TestParallelCallsShareALastingAnswer(t *testing.T) {
	for choice, want := range map[mcpperm.Choice]int{mcpperm.Once: 8, mcpperm.ForSession: 2, mcpperm.Always: 2} {
		synctest.Test(t, func(t *testing.T) {
			manager, p := newHome(t).manager(), saying(choice)
			p.meanwhile = synctest.Wait // Every other call is waiting by then.
			var calls sync.WaitGroup
			for i := range 8 {
				calls.Go(func() {
					if err := p.authorize(manager, mcpperm.Tool{Server: "db", Name: fmt.Sprint("tool", i%2)}); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			if len(p.questions) != want {
				t.Errorf("%s: asked %d times, want %d", choice, len(p.questions), want)
			}
		})
	}
}

func TestOpenQuestionHoldsUpOnlyOtherQuestions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		manager, p := withGlobal(t, `{"mcp":{"db:read":"allow"}}`), saying(mcpperm.Once)
		p.meanwhile = func() {
			assert.NoError(t, p.authorize(manager, read))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := manager.Authorize(ctx, mcpperm.Request{Subject: wipe, Ask: p.ask}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a second question ended with %v", err)
			}
		}
		assert.NoError(t, p.authorize(manager, wipe))
	})
}
