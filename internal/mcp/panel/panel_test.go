package panel

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	configFile = ".pi/agent/mcp.json"
	policyFile = ".pi/agent/extensions/pi-permission-system/config.json"
	goBack     = "<"
)

// A user has the server db, whose tools are known.
type user struct {
	*testbed.Home
	t       *testing.T
	gateway *gateway.Gateway
}

func newUser(t *testing.T, rules string) user {
	h := testbed.NewHome(t)
	testbed.SetHome(t, h.Dir)
	command, args := mcptest.Command("-tools", "read=read-only,wipe,a*")
	h.Write(configFile, map[string]any{"mcpServers": map[string]any{"db": map[string]any{"command": command, "args": args}}})
	h.Write(policyFile, `{"permission":{"mcp":`+rules+`}}`)
	ws, err := workspace.New(workspace.Options{AgentDir: h.Agent, ProjectDir: h.Project})
	if err != nil {
		t.Fatal(err)
	}
	authorizer := authz.New(ws, nil)
	g := gateway.New(authorizer, gateway.Options{})
	t.Cleanup(func() {
		_ = g.Close()
		authorizer.Close()
	})
	if err := g.List(t.Context(), gateway.Caller{}, "db"); err != nil {
		t.Fatal(err)
	}
	return user{h, t, g}
}

// answering gives the answers in turn, an option by its label, and then closes
// the panel. It keeps the last screen as text.
func (u user) answering(screen *string, answers ...string) Command {
	return Command{Gateway: u.gateway, Interactive: true, Prompter: prompt.NewQueue(prompt.Func(func(ctx context.Context, q prompt.Question) (prompt.Answer, error) {
		if strings.HasPrefix(q.Title, "Connecting to") && (len(answers) == 0 || answers[0] != "Stop waiting") {
			<-ctx.Done()
			return prompt.Answer{}, ctx.Err()
		}
		*screen = q.Title + "\n" + q.Notice + "\n" + q.Detail + "\n> " + q.Typed
		for _, o := range q.Options {
			*screen += "\n" + o.Group + " | " + o.Label + " | " + o.Note
		}
		if len(answers) == 0 {
			return prompt.Answer{}, prompt.ErrDismissed
		}
		answer := answers[0]
		answers = answers[1:]
		if answer == goBack || q.Options == nil {
			return prompt.Answer{Text: answer, Back: answer == goBack}, nil
		}
		chosen := slices.IndexFunc(q.Options, func(o prompt.Option) bool { return o.Label == answer || o.Group+" | "+o.Label == answer })
		if chosen < 0 {
			u.t.Errorf("there is no %q on:\n%s", answer, *screen)
			return prompt.Answer{}, prompt.ErrDismissed
		}
		return prompt.Answer{Value: q.Options[chosen].Value}, nil
	}))}
}

// walk opens the panel, gives the answers, and returns the screen that they lead to.
func (u user) walk(answers ...string) (screen string) {
	u.t.Helper()
	if _, err := u.answering(&screen, answers...).Run(u.t.Context(), ""); err != nil {
		u.t.Fatal(err)
	}
	return screen
}

func (u user) expect(text string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (u user) expectRules(want string) {
	u.t.Helper()
	if got := gjson.Get(u.Read(policyFile), "permission.mcp|@ugly").Raw; got != want {
		u.t.Errorf("the rules are %s, want %s", got, want)
	}
}

func TestAToolsDecisionAndExposureChangeAndChangeBack(t *testing.T) {
	u := newUser(t, `{}`)
	u.expect(u.walk("db:wipe", "deny", "db:read", "hidden"), "db:wipe | deny · deferred", "db:read | deny · hidden")
	u.expect(u.walk("db", "wipe", "allow", "read", "direct"), "wipe | allow · deferred", "read | ask · direct · read-only")
	u.expectRules(`{"db:wipe":"allow"}`)
	if screen := u.walk("db:a*"); strings.Contains(screen, "| allow") {
		t.Errorf("a rule for a* would reach other tools:\n%s", screen)
	}
}

func TestRulesAreAddedChangedAndRemoved(t *testing.T) {
	u := newUser(t, `{"db":"deny","db:read":"allow"}`)
	u.walk("Rules | db", "deny")
	u.expectRules(`{"db":"deny","db:read":"allow"}`)
	u.expect(u.walk("Add a rule…", "db:wipe(", "allow"), "cannot be read", "> db:wipe(")
	u.expect(u.walk("Add a rule…", "db:wipe(text=1)", "allow"), "exception to \"db\": deny", "db:wipe | allow (conditions)")
	u.expect(u.walk("Add a rule…", "db:wpie", "deny"), "db:wipe")
	u.expect(u.walk("Add a rule…", "db:wipe", "In this project | allow"), "not trusted")
	u.walk("Rules | db:read", "ask", "Rules | db:wpie", "Remove the rule", "Rules | db", "Remove the rule")
	u.expectRules(`{"db:wipe(text=1)":"allow","db:read":"ask"}`)
}

func TestAGrantIsTakenBack(t *testing.T) {
	u := newUser(t, `{}`)
	forSession := prompt.Func(func(context.Context, prompt.Question) (prompt.Answer, error) {
		return prompt.Answer{Value: policy.ForSession}, nil
	})
	_, err := u.gateway.Authorizer().View(authz.Caller{Prompter: forSession}).Authorize(t.Context(), policy.Call{Tool: names.Tool{Server: "db", Name: "wipe"}})
	assert.NoError(t, err)
	u.expect(u.walk(), "Tools | db:wipe | allow")
	u.expect(u.walk("Allowed for this session | db:wipe", "Take it back"), "Tools | db:wipe | ask")
}

func TestAllowingARefusedCallErasesNoDeny(t *testing.T) {
	u := newUser(t, `{"db:wipe":"deny"}`)
	_, err := u.gateway.Call(t.Context(), gateway.Caller{}, gateway.Call{Name: "db:wipe"})
	u.expect(err.Error(), "refused")
	screen := u.walk("Recent calls | db:wipe")
	u.expect(screen, "The rule that decides | db:wipe")
	assert.Equal(t, strings.Contains(screen, "Allow calls"), false, screen)
}

func TestARefusedCallCanBeAllowedUnlessALimitRefusesIt(t *testing.T) {
	u := newUser(t, `{"db:read(text!=a)":"deny"}`)
	for _, tool := range []string{"db:wipe", "db:read"} {
		_, err := u.gateway.Call(t.Context(), gateway.Caller{}, gateway.Call{Name: tool, Arguments: []byte(`{"text":"b"}`)})
		u.expect(err.Error(), "refused")
	}
	u.expect(u.walk("Recent calls | db:wipe"), "Decided by: default; nobody was there to ask")
	u.walk("Recent calls | db:wipe", "Allow calls like this")
	u.expectRules(`{"db:read(text!=a)":"deny","db:wipe":"allow"}`)
	screen := u.walk("Recent calls | db:read")
	u.expect(screen, "The rule that decides | db:read(text!=a)")
	if strings.Contains(screen, "Allow calls") {
		t.Errorf("an allow would not lift the limit:\n%s", screen)
	}
}

func TestALifetimeIsSaved(t *testing.T) {
	u := newUser(t, `{}`)
	u.expect(u.walk("db", "Lifetime…", "lazy-keep-alive"), "Lifetime… | lazy-keep-alive")
	assert.Equal(t, u.gateway.Config().Find("db").IdleTimeout, 0)
	u.expect(u.walk("db", "Lifetime…", "lazy", "Lifetime…"), "lazy | now")
}

func TestConfiningSavesOneLimit(t *testing.T) {
	u := newUser(t, `{"*":"allow"}`)
	u.Write("notes/a", "")
	var screen string
	notice, err := u.answering(&screen, "~/missing", "~/notes", "txt=a", "text=a, b*").confine(t.Context(), u.gateway.Config().Find("db"))
	assert.NoError(t, err)
	u.expect(notice, "Limited by text: read, wipe")
	u.expectRules(`{"*":"allow","db(text!=a, text!=b*)":"deny"}`)
}

func TestSettingsAreSavedOnlyIfTheyAreValid(t *testing.T) {
	u := newUser(t, `{}`)
	u.expect(u.walk("idleTimeout", "Another value…", `"soon"`), `> "soon"`)
	u.expect(u.walk("idleTimeout", "Another value…", "3", "callLog", "false"), "idleTimeout | 3", "callLog | false")
	u.walk("callLog", "The default, true")
	if got := gjson.Get(u.Read(configFile), "settings|@ugly").Raw; got != `{"idleTimeout":3}` {
		t.Errorf("the settings are %s", got)
	}
}

func TestAServerIsAddedAndRemoved(t *testing.T) {
	u := newUser(t, `{}`)
	line := func(name string, flags ...string) string {
		command, args := mcptest.Command(flags...)
		return name + " '" + strings.Join(append([]string{command}, args...), "' '") + "'"
	}
	u.expect(u.walk("Add a server…", line("db")), "already")
	u.expect(u.walk("Add a server…", line("bad", "-fail", "no such\x1b database")), "bad: failed", "no such")
	u.expect(u.walk("Add a server…", line("slow", "-delay", "10m"), "Stop waiting"), "MCP › slow", filepath.FromSlash("Saved in ~/"))
	u.expect(u.walk("bad", "Remove…", "Remove it"), "Removed bad")
	if got := gjson.Get(u.Read(configFile), "mcpServers|@keys").Raw; got != `["db","slow"]` {
		t.Errorf("the servers are %s", got)
	}
}

func TestParseServers(t *testing.T) {
	for line, want := range map[string]string{
		`fs npx -y pkg "~/my notes" C:\x ''`:      `fs {"command":"npx","args":["-y","pkg","~/my notes","C:\\x",""]}`,
		`fs --env A=b -- run --project`:           `fs {"command":"run","args":["--project"],"env":{"A":"b"}}`,
		`web https://example.com --header A=b`:    `web {"url":"https://example.com","headers":{"A":"b"}}`,
		`{"mcpServers":{"fs":{"command":"run"}}}`: `fs {"command":"run"}`,
		`fs {"command":"run"}`:                    `fs {"command":"run"}`,
		`fs run "open`:                            `the closing " is missing`,
		``:                                        `give a name`,
	} {
		entries, _, err := parseServers(line)
		got := fmt.Sprint(err)
		if err == nil {
			got = entries[0].Name + " " + gjson.Get(entries[0].JSON, "@ugly").Raw
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}
