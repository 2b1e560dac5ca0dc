package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A library is the fixture with resources and a prompt on its server a. The
// resource called NAME is at db://a/NAME, and db://alias leads to the one called secret.
type library struct {
	*fixture
	resources []string
	listDelay time.Duration // of resources/list
	listErr   error
	ttl       *time.Duration
	listings  int
	reads     []string
	sent      string // the arguments of the latest call
}

func withLibrary(t *testing.T, keys string, test func(l *library)) {
	t.Helper()
	scenario(t, keys, `"enabled":false`, func(r *fixture) {
		l := &library{fixture: r, resources: []string{"notes", "secret"}}
		l.restart()
		test(l)
	})
}

func (l *library) restart() {
	l.check(l.Close())
	authorizer := authz.New(workspace.In(l.dirs, pi.AsSaved), nil)
	l.t.Cleanup(authorizer.Close)
	l.Gateway = New(authorizer, Options{
		connect: func(ctx context.Context, definition *config.Server, onListChanged func()) (pool.Conn, error) {
			conn, err := l.connect(ctx, definition, onListChanged)
			return libraryConn{conn, l}, err
		},
	})
}

func (l *library) read(caller Caller, uri string) (string, error) {
	answer, err := l.Call(l.t.Context(), caller, Call{Target: Target{"a", pool.ReadResource}, Arguments: policy.ReaderArguments(uri)})
	return result.Text(answer.Raw), err
}

type libraryConn struct {
	pool.Conn
	l *library
}

func (libraryConn) Offers(string) bool { return true }

func (c libraryConn) List(ctx context.Context, kind client.Kind) (list client.List, err error) {
	switch kind {
	case client.Tools:
		list, err = c.Conn.List(ctx, kind)
		list.Items = append(list.Items, []byte(`{"name":"link","inputSchema":{"properties":{"ids":{"type":"array"}}}}`))
		list.TTL, c.l.listings = c.l.ttl, c.l.listings+1
	case client.Prompts:
		list.Items = append(list.Items, []byte(`{"name":"review"}`))
	case client.Resources:
		select {
		case <-time.After(c.l.listDelay):
		case <-ctx.Done():
			return list, ctx.Err()
		}
		for _, name := range c.l.resources {
			list.Items = append(list.Items, fmt.Appendf(nil, `{"name":%q,"uri":"db://a/%[1]s"}`, name))
		}
		err = c.l.listErr
	}
	return list, err
}

func (c libraryConn) ReadResource(_ context.Context, uri string, _ client.Caller) (json.RawMessage, error) {
	c.l.reads = append(c.l.reads, uri)
	return fmt.Appendf(nil, `{"contents":[{"uri":%q,"text":"content"}]}`, strings.Replace(uri, "alias", "a/secret", 1)), nil
}

func (libraryConn) GetPrompt(context.Context, string, json.RawMessage, client.Caller) (json.RawMessage, error) {
	return []byte(`{"messages":[]}`), nil
}

func (c libraryConn) CallTool(_ context.Context, _ string, arguments json.RawMessage, _ client.Caller) (json.RawMessage, error) {
	c.l.sent = string(arguments)
	return []byte(`{"content":[{"type":"resource_link","name":"new","uri":"db://unlisted"}]}`), nil
}

func answering(choice string, asked *int) Caller {
	return Caller{Caller: authz.Caller{Prompter: prompt.Func(func(context.Context, prompt.Question) (prompt.Answer, error) {
		*asked++
		return prompt.Answer{Value: choice}, nil
	})}}
}

const ownTools = "a__read a__drop a__wait a__link"

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("page", i))
	}
	return names
}

// expectRestricted checks that a URI is not read unasked, and then restarts the gateway.
func (l *library) expectRestricted(uri string) {
	l.t.Helper()
	if _, err := l.read(Caller{}, uri); err == nil || len(l.reads) > 0 {
		l.t.Errorf("reading %q: %v, and the server got %q", uri, err, l.reads)
	}
	if d, _ := l.Check(l.t.Context(), Caller{}, policy.Input{Tool: "a:read_mcp_resource"}, policy.ReaderArguments(uri)); d.Action == policy.Allow {
		l.t.Errorf("the check of %q says %+v", uri, d)
	}
	l.restart()
}

func TestReadingByURIDoesNotGetRoundARestriction(t *testing.T) {
	for name, c := range map[string]struct{ keys, rules string }{
		"deny":               {``, `{"*":"allow","a:get_secret":"deny"}`},
		"deny by alias":      {``, `{"*":"allow","a__get_sec*":"deny"}`},
		"the adapter's name": {`"excludeTools":["read_secret"]`, `"allow"`},
		"excludeTools":       {`"excludeTools":["get_secret"]`, `"allow"`},
		"ask":                {``, `{"*":"allow","a:get_secret":"ask"}`},
		"ask beside an ask":  {``, `{"a":"ask","a:get_secret":"ask","a:read_mcp_resource":"allow"}`},
		"approveTools":       {`"approveTools":["get_secret"]`, `{"a:read_mcp_resource":"allow"}`},
	} {
		for _, others := range []int{0, 150} {
			t.Run(fmt.Sprint(name, "/", others), func(t *testing.T) {
				withLibrary(t, c.keys, func(l *library) {
					l.permit(c.rules)
					l.resources, l.listDelay = append(l.resources, numbered(others)...), 20*time.Second
					l.expectRestricted("db://a/secret")
					l.expectRestricted("DB://a/x/../%73ecret/#x")
					for _, uri := range []string{"db://a/notes", "db://unlisted"} {
						if text, err := l.read(Caller{}, uri); text != "content" {
							l.t.Errorf("reading %s: %v", uri, err)
						}
					}
				})
			})
		}
	}
}

func TestADeniedResourceIsNeitherListedNorReturned(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.permit(`{"*":"allow","a:get_secret*":"deny"}`)
		if text, err := l.read(Caller{}, ""); text != "db://a/notes notes" {
			l.t.Errorf("the list is %q: %v", text, err)
		}
		l.resources = append(l.resources, "secret2") // The server does not announce it.
		for _, uri := range []string{"db://alias", "db://a/secret2"} {
			if text, err := l.read(Caller{}, uri); err == nil || text != "" {
				l.t.Errorf("%s gives %q", uri, text)
			}
		}
		l.listErr = errors.New("no list today")
		if _, err := l.read(Caller{}, "db://unlisted"); err == nil || !strings.Contains(err.Error(), "cannot be checked") {
			l.t.Errorf("with no list: %v", err)
		}
	})
}

func TestAConditionHoldsForEverySpellingOfAURI(t *testing.T) {
	for _, rules := range []string{`{"*":"allow","a:read_mcp_resource(uri=db://a/private/*)":"deny"}`, `{"a:read_mcp_resource(uri=db://a/public/*)":"allow"}`} {
		withLibrary(t, ``, func(l *library) {
			l.permit(rules)
			for _, uri := range []string{"db://a/public/../private/1", "db://a/public/../../private/1", "db://a/public/../../a/private/1", "db://a/public/%2e%2e%2fprivate/1", " DB://a/%70riv\tate/1"} {
				l.expectRestricted(uri)
			}
			if _, err := l.read(Caller{}, "db://a/public/./my%20file"); err != nil {
				l.t.Error(err)
			}
		})
	}
}

func TestOneQuestionCoversAResource(t *testing.T) {
	for _, rules := range []string{`"ask"`, `{"*":"ask","a:get_secret":"ask"}`, `{"*":"allow","a:get_secret":"ask"}`} {
		withLibrary(t, ``, func(l *library) {
			l.permit(rules)
			asked := 0
			if _, err := l.read(answering(policy.Once, &asked), "db://a/secret"); err != nil || asked != 1 {
				l.t.Errorf("%s: %d questions, %v", rules, asked, err)
			}
		})
	}
}

func TestResourcesThatAreNotExposedCannotBeRead(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.mustCall("a__get_notes")
		l.reads = nil
		l.configure(`{}`, `"exposeResources":false`, `"enabled":false`)
		l.expectTools(l.Tools(Caller{}), ownTools)
		l.expectError("a:get_notes", "no tool")
		if _, err := l.read(Caller{}, "db://a/notes"); err == nil || len(l.reads) > 0 {
			l.t.Errorf("got %v, and the server %q", err, l.reads)
		}
	})
}

func TestToolsAndPromptsDoNotWaitForResources(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.listDelay = 40 * time.Second
		l.expectTime(time.Second, func() {
			l.Discover(l.t.Context(), Caller{})
			l.mustCall("a__read")
			l.mustCall("a:prompt/review")
		})
		l.expectTools(l.Tools(Caller{}), ownTools+" a__read_mcp_resource")
		l.expectTime(39*time.Second, func() { l.mustCall("a:get_notes") })
		l.restart()
		l.expectTools(l.Tools(Caller{}), ownTools+" a__get_notes a__get_secret a__read_mcp_resource")
	})
}

func TestThousandsOfResourcesAreOneTool(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.resources = numbered(5000)
		l.Discover(l.t.Context(), Caller{})
		l.restart()
		l.expectTools(l.Tools(Caller{}), ownTools+" a__read_mcp_resource")
		l.mustCall("a:get_page4999")
		if resources, _ := l.Resources(Caller{}); len(resources) != 5000 {
			l.t.Errorf("%d resources are listed", len(resources))
		}
	})
}

func TestALinkBringsTheToolThatReadsIt(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.resources = nil
		l.Discover(l.t.Context(), Caller{})
		l.expectTools(l.Tools(Caller{}), ownTools)
		answer, err := l.Call(l.t.Context(), Caller{}, Call{Target: Target{"a", "link"}})
		if text := result.Text(answer.Encoded()); !strings.Contains(text, "call a__read_mcp_resource") {
			l.t.Errorf("the model gets %q: %v", text, err)
		}
		l.restart()
		l.expectTools(l.Tools(Caller{}), ownTools+" a__read_mcp_resource")
	})
}

func TestArgumentsAreRepairedBeforeTheyAreDecidedOn(t *testing.T) {
	for _, cached := range []bool{false, true} {
		withLibrary(t, ``, func(l *library) {
			if cached {
				l.Discover(l.t.Context(), Caller{})
			}
			l.permit(`{"*":"allow","a:link(ids=root)":"deny"}`)
			call := func(arguments string) error {
				_, err := l.Call(l.t.Context(), Caller{}, Call{Target: Target{"a", "link"}, Arguments: []byte(arguments)})
				return err
			}
			if err := call(`{"ids":"[\"r\\u006fot\"]"}`); err == nil || l.sent != "" {
				l.t.Errorf("got %v, and the server %s", err, l.sent)
			}
			if err := call(`{"ids":"[\"me\"]"}`); l.sent != `{"ids":["me"]}` {
				l.t.Errorf("got %v, and the server %s", err, l.sent)
			}
		})
	}
}

func TestAListingIsReadAgainWhenItsTimeIsUp(t *testing.T) {
	for ttl, want := range map[time.Duration]string{time.Minute: "1 1 2 3 3", 0: "1 1 1 1 2"} {
		withLibrary(t, ``, func(l *library) {
			l.ttl = &ttl
			var got []string
			after := func(pause time.Duration, use func()) {
				time.Sleep(pause)
				use()
				got = append(got, fmt.Sprint(l.listings))
			}
			discover := func() { l.Discover(l.t.Context(), Caller{}) }
			after(0, discover)
			l.restart()
			after(59*time.Second, discover)
			after(2*time.Second, discover)
			after(61*time.Second, func() { l.mustCall("a:read") })
			after(0, discover)
			if strings.Join(got, " ") != want {
				l.t.Errorf("with a TTL of %v, the counts of listings are %s, want %s", ttl, got, want)
			}
		})
	}
}

func TestAnEditedServerKeepsItsToolsUntilItIsListedAgain(t *testing.T) {
	scenario(t, `"env":{"MODE":"one"}`, ``, func(r *fixture) {
		r.warmCache()
		r.Start()
		r.stubs["a"].tools = []string{"read", "new"}
		r.configure(`{}`, `"env":{"MODE":"two"}`, ``)
		r.expectTools(r.ToolsOf(Caller{}, "a"), "a__read a__drop a__wait")
		r.expect("idle 0, idle 0")
		r.expectError("a__drop", "no tool")
		r.mustCall("a__read")
		synctest.Wait()
		r.restart()
		r.expectTools(r.ToolsOf(Caller{}, "a"), "a__read a__new")
	})
}

func TestApprovingOneResourceForTheSessionLeavesAnotherAsking(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.check(l.ListAll(l.t.Context(), Caller{}, "a"))
		resources, _ := l.Resources(Caller{})
		guarded := l.pool.Server("a").Listing().Resources[1]
		l.permit(`{"a:` + guarded.Tool + `":"ask"}`)
		var details []string
		var caller Caller
		caller.Prompter = prompt.Func(func(_ context.Context, question prompt.Question) (prompt.Answer, error) {
			details = append(details, question.Detail)
			return prompt.Answer{Value: policy.ForSession}, nil
		})
		for _, uri := range []string{resources[0].URI, resources[0].URI, guarded.URI, guarded.URI} {
			_, err := l.read(caller, uri)
			l.check(err)
		}
		if len(details) != 2 || !strings.Contains(details[1], guarded.Tool) {
			l.t.Errorf("the questions were %q", details)
		}
	})
}

func TestARuleForPromptsIsNoRuleForTools(t *testing.T) {
	withLibrary(t, ``, func(l *library) {
		l.stubs["a"].tools = []string{"prompt_review", "prompt_wipe"}
		l.permit(`{"a:prompt/*":"allow"}`)
		l.mustCall("a:prompt/review")
		l.expectError("a:prompt_review", "nobody")
		l.expectError("a:prompt_wipe", "nobody")
		l.permit(`{"*":"allow","a:prompt/review":"deny"}`)
		l.expectError("a:prompt/review", "denies")
		if prompts := l.Prompts(Caller{}); len(prompts) > 0 {
			l.t.Errorf("the prompts are %+v", prompts)
		}
	})
}

func TestTheArgumentsOfAPromptsCommand(t *testing.T) {
	p := Prompt{Command: "mcp__a__trip", Prompt: &pool.Prompt{Arguments: []pool.PromptArgument{{Name: "city", Required: true}, {Name: "plan"}}}}
	for line, want := range map[string]string{
		`Rome`:                          `{"city":"Rome"}`,
		` "New York"  let's see a=b `:   `{"city":"New York","plan":"let's see a=b"}`,
		`plan='eat "well"' San José`:    `{"plan":"eat \"well\"","city":"San José"}`,
		"Rome say \"hi\"\n\tand 'go'":   `{"city":"Rome","plan":"say \"hi\"\n\tand 'go'"}`,
		`plan=rest`:                     `the argument "city" is missing; usage: /mcp__a__trip <city> [plan]`,
		`city="" plan=C:\dir "unclosed`: `the prompt has no argument for "\"unclosed"; usage: /mcp__a__trip <city> [plan]`,
	} {
		got, err := p.ParseArguments(line)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%s gives %s", line, got)
		}
	}
}
