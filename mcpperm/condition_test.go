package mcpperm_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

func run(arguments string) mcpperm.Invocation {
	return mcpperm.Invocation{Subject: mcpperm.Tool{Server: "db", Name: "run"}, Arguments: []byte(arguments), Hints: map[string]bool{}}
}

// declaring returns the input schema of a tool with those arguments.
func declaring(arguments ...string) []byte {
	return []byte(`{"properties":{"` + strings.Join(arguments, `":{},"`) + `":{}}}`)
}

func TestKnownConditionsAndLimits(t *testing.T) {
	cases := loadCases(t)
	for _, c := range slices.Concat(cases.Conditions, cases.Limits) {
		t.Run(c.Name, func(t *testing.T) {
			manager := withGlobal(t, `{"mcp":`+testbed.OnDrive(string(c.Rules), "/srv")+`}`)
			call := run(testbed.OnDrive(string(c.Arguments), "/srv"))
			maps.Copy(call.Hints, c.Annotations)
			if c.Declares == nil {
				expect(t, manager.Decide(call), c.Decision, "") // A caller may give no schema.
				c.Declares = []string{"sql", "steps", "owner", "repo", "path", "paths"}
			}
			call.Schema = declaring(c.Declares...)
			expect(t, manager.Decide(call), c.Decision, "")
		})
	}
}

const richSchema = `{"type":"object","properties":{
	"force":{"type":"boolean"},"id":{"type":"integer"},"name":{"type":"string"},"branch":{"type":"string","default":"main"},
	"url":{"type":"string"},"action":{"type":"string"},"options":{"$ref":"#/$defs/options"},"labels":{"type":"object"}},
	"$defs":{"options":{"properties":{"owner":{"type":"string"},"hard":{"type":"boolean","default":true}}}}}`

func TestConditionsMeanWhatTheirWriterThinks(t *testing.T) {
	const deny, ask, allow = mcpperm.Deny, mcpperm.Ask, mcpperm.Allow
	denying := func(condition string) string { return fmt.Sprintf(`{"db":"allow",%q:"deny"}`, "db("+condition+")") }
	allowing := func(condition string) string { return fmt.Sprintf(`{"db":"deny",%q:"allow"}`, "db("+condition+")") }
	for rules, calls := range map[string]map[string]mcpperm.Action{
		denying("force=true"):        {`{"force":1}`: deny, `{"force":"YES"}`: deny, `{"force":7}`: deny, `{"force":0}`: allow, `{}`: allow},
		denying("id=100"):            {`{"id":"0100"}`: deny, `{"id":"0x64"}`: deny, `{"id":100.4}`: deny, `{"id":" +100"}`: deny, `{"id":1000}`: allow},
		denying("name=100"):          {`{"name":"0100"}`: allow, `{"name":100}`: deny},
		denying("branch=main"):       {`{}`: deny, `{"branch":null}`: deny, `{"branch":""}`: deny, `{"branch":"fix/main"}`: allow},
		denying("branch=project"):    {`{"branch":"dev"}`: allow},
		denying("options.hard=true"): {`{}`: deny, `{"options":{}}`: deny, `{"options":{"hard":false}}`: allow},
		denying("name|action=drop"):  {`{"action":"drop"}`: deny, `{"name":"drop"}`: deny, `{"name":"x"}`: allow},
		denying("action: select*"):   {`{"action":"select"}`: ask},
		denying("force"):             {`{"force":true}`: ask},
		denying("acton=select"):      {`{}`: ask},
		denying("options.owner!=a"):  {`{"options":{"owner":"a"}}`: allow, `{"options.owner":"a"}`: deny, `{"options":{}}`: deny},
		denying("labels.team!=a"):    {`{"labels":{"team":"a"}}`: allow, `{"labels":{"team":"b"}}`: deny},
		denying("name|branch!=x"):    {`{"name":"x"}`: deny, `{"name":"x","branch":"x"}`: allow},

		`{"db":"deny","db(name!=a)":"ask"}`: {`{"name":"b"}`: deny},

		allowing("url=http://localhost:*"): {
			`{"url":"http://localhost:3000/a"}`: allow, `{"url":"http://localhost:3000@other.test/"}`: deny,
			`{"url":"http://localhost:1\\@other.test/"}`: deny, `{"url":"http://localhost.other.test:1"}`: deny,
		},
		allowing("url=https://*.docs.test/v1/*"): {
			`{"url":"https://a.docs.test/v1/x?y"}`: allow, `{"url":"https://o.test?.docs.test/v1/"}`: deny,
			`{"url":"https://o.test#.docs.test/v1/"}`: deny, `{"url":"https://a.docs.test/v1/%2e%2e/x"}`: deny,
		},
		denying("url=https://bad.test/admin/*"): {
			`{"url":"https://me:pw@BAD.test.:443/admin/x"}`: deny, `{"url":"https:bad.test/%61dmin"}`: deny, `{"url":"bad.test/a/../admin/x"}`: deny,
			`{"url":"https://ｂad.test\\admin/"}`: deny, `{"url":"https://bad.test/public"}`: allow, `{"url":"https://good.test/admin/"}`: allow,
		},
		denying("url=http://127.0.0.1:*"): {`{"url":"http://0x7f.1/"}`: deny, `{"url":"http://2130706433:8"}`: deny, `{"url":"http://127.0.0.2"}`: allow},
	} {
		manager := withGlobal(t, `{"mcp":`+rules+`}`)
		for arguments, want := range calls {
			call := run(arguments)
			call.Schema = []byte(richSchema)
			if d := manager.Decide(call); d.Action != want || d.Broken != nil {
				t.Errorf("%s under %s: %s, because %s", arguments, rules, d.Action, d.Reason)
			}
		}
	}
}

func TestOnlyItsOwnApprovalSilencesAnAskWithConditions(t *testing.T) {
	h := newHome(t).permit(globalFile, `{"mcp":{"db(sql=*drop *)":"ask"}}`).permit(agentFile, `{"mcp":{"db":"allow"}}`)
	manager := h.manager()
	drop := run(`{"sql":"DROP TABLE t"}`)
	expect(t, manager.Policy(scout).Decide(drop), mcpperm.Ask, "drop")
	assert.NoError(t, saying(mcpperm.ForSession).authorize(manager, run(`{"sql":"select 1"}`)))
	expect(t, manager.Decide(drop), mcpperm.Ask, "drop")
	assert.NoError(t, saying(mcpperm.ForSession).authorize(manager, drop))
	expect(t, manager.Decide(drop), mcpperm.Allow, "session")
}

func TestAnAgentThatStartsByDenyingEverythingLiftsNoDeny(t *testing.T) {
	h := newHome(t).permit(globalFile, `{"mcp":{"db":"deny"}}`).permit(agentFile, `{"mcp":{"*":"deny","db":"allow"}}`)
	expect(t, h.manager().Policy(scout).Decide(read), mcpperm.Deny, "config.json")
}

func TestALinkInAnUntrustedProjectWidensNoAllow(t *testing.T) {
	h := newHome(t).write("project/README", "").permit(globalFile, `{"mcp":{"db":"deny","db(path=./docs/*)":"allow"}}`)
	testbed.Symlink(t, "..", h.path("project/docs"))
	call := run(fmt.Sprintf(`{"path":%q}`, h.path("secret")))
	expect(t, h.manager().Decide(call), mcpperm.Deny, "")
	expect(t, h.open(mcpperm.Options{Approval: mcpperm.Approved}).Decide(call), mcpperm.Allow, "")
}

func TestARefusalSaysWhatWouldBeAccepted(t *testing.T) {
	for _, rules := range []string{`{"db":"deny","db(path*=./*)":"allow"}`, `{"db":"allow","db(path!=./*)":"deny"}`} {
		h := newHome(t).permit(globalFile, `{"mcp":`+rules+`}`)
		got := refusalOf(t, h.manager().Authorize(t.Context(), mcpperm.Request{Subject: run(`{"path":"."}`)})).Message
		want := "db is limited to absolute paths under " + h.path("project") + `, and "path" is not an absolute path`
		assert.Equal(t, got, "Permission for the call to db:run was refused: "+want)
	}
}

func TestArgumentsThatAreCutShortAreRefused(t *testing.T) {
	manager := withGlobal(t, `{"mcp":{"*":"ask","docs(a=b)":"deny"}}`)
	const whole = `{"a": "b\n", "c": ["d", {"e": 1}]}`
	for end := range len(whole) {
		request := mcpperm.Request{Subject: read, Arguments: []byte(whole[:end]), Ask: saying(mcpperm.No).ask}
		assert.Equal(t, refusalOf(t, manager.Authorize(t.Context(), request)).Decision.By, "user")
		request.Subject = mcpperm.Tool{Server: "docs", Name: "get"}
		expect(t, refusalOf(t, manager.Authorize(t.Context(), request)).Decision, mcpperm.Deny, "not a JSON object")
	}
}

func TestDoubtAboutArgumentsFallsOnTheSafeSide(t *testing.T) {
	const noDrop, oneOwner = `{"db":"allow","db(sql=drop *)":"deny"}`, `{"db":"deny","db(owner=acme*)":"allow"}`
	for _, tt := range []struct {
		rules, arguments string
		want             mcpperm.Action
	}{
		{noDrop, `{"SQL":" DROP\u00a0\t x"}`, mcpperm.Deny},
		{noDrop, `{"sql":"[\"drop x\"]"}`, mcpperm.Deny},
		{noDrop, `{"sql":"select 1","Sql":"select 2"}`, mcpperm.Deny},
		{noDrop, `{"sql":"select 1","note":"drop x"}`, mcpperm.Allow},
		{noDrop, `{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`, mcpperm.Deny},
		{`{"db":"allow"}`, `{"a":1,"a":2}`, mcpperm.Allow},
		{`{"db":"allow","db(id=100)":"deny"}`, `{"id":1e2}`, mcpperm.Deny},
		{`{"db":"allow","db(a.force=true)":"deny"}`, `{"a":[{"force":true}]}`, mcpperm.Deny},
		{`{"db":"allow","db(sql=\"*f(a, b)*\")":"deny"}`, `{"sql":"select f(a, b)"}`, mcpperm.Deny},
		{oneOwner, `{"owner":["acme","acme2"]}`, mcpperm.Allow},
		{oneOwner, `{"owner":["acme","evil"]}`, mcpperm.Deny},
		{oneOwner, `{"owner":[]}`, mcpperm.Deny},
		{oneOwner, `{"OWNER":"acme"}`, mcpperm.Deny},
		{oneOwner, `{"owner":"acme/../evil"}`, mcpperm.Deny},
		{oneOwner, `{"owner":"acme","owner":"acme"}`, mcpperm.Deny},
		{`{"db":"deny","db(owner=acme)":"ask"}`, `{"owner":"acme"}`, mcpperm.Ask},
		{`{"db":"deny","db(owner=acme)":"ask"}`, `{"owner":["acme","evil"]}`, mcpperm.Deny},
		{`{"db(path=/srv/*)":"deny","db(path=/srv/public/*)":"allow"}`, `{"path":"/srv/public/a"}`, mcpperm.Allow},
		{`{"db(path=/srv/keys/*)":"deny","db(path=/srv/*)":"allow"}`, `{"path":"/srv/keys/a"}`, mcpperm.Deny},
	} {
		manager := withGlobal(t, `{"mcp":`+testbed.OnDrive(tt.rules, "/srv")+`}`)
		if d := manager.Decide(run(testbed.OnDrive(tt.arguments, "/srv"))); d.Action != tt.want || d.Broken != nil {
			t.Errorf("%.60s under %s: %s, because %s", tt.arguments, tt.rules, d.Action, d.Reason)
		}
	}
}

func TestPathsAreComparedAfterLinks(t *testing.T) {
	h := newHome(t).write("project/notes/deep/a.md", "").write("keys/inner/id", "")
	testbed.SetHome(t, h.dir)
	testbed.Symlink(t, h.path("keys/inner"), h.path("project/notes/out"))
	testbed.Symlink(t, h.path("keys/new"), h.path("project/notes/dangling"))
	testbed.Symlink(t, h.path("project/notes/deep"), h.path("project/in"))
	confined := h.permit(globalFile, `{"mcp":{"db":"deny","db(path=./notes/*)":"allow"}}`).manager().Policy(mcpperm.Caller{})
	guarded := h.permit(globalFile, `{"mcp":{"db":"allow","db(path=~/keys/*)":"deny"}}`).manager().Policy(mcpperm.Caller{})
	for path, want := range map[string]string{
		"~/project/notes/new/b.md":    "allow allow",
		"~/project/in/a.md":           "allow allow",
		"~/project/in/../a.md":        "deny allow",
		"~/project/notes/out/id":      "deny deny",
		"~/project/notes/out/../x":    "deny deny",
		"~/project/notes/dangling":    "deny deny",
		"../keys":                     "deny deny",
		"notes/a.md":                  "deny allow",
		"file://" + h.path("KEYS/id"): "deny deny",
	} {
		call := run(fmt.Sprintf(`{"path":%q}`, path))
		if got := fmt.Sprint(confined.Decide(call).Action, guarded.Decide(call).Action); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestWhatARouteCannotSupplyIsAskedAbout(t *testing.T) {
	h := newHome(t).write(globalFile, `{"yoloMode":true,"permission":{"mcp":{"db":"allow","db(sql=*drop*)":"deny","db:wipe":"ask","docs":"deny","docs(read-only)":"allow"}}}`)
	policy := h.manager().Policy(mcpperm.Caller{})
	expect(t, policy.Decide(wipe), mcpperm.Ask, "not known here")
	expect(t, policy.Decide(mcpperm.Tool{Server: "docs", Name: "get"}), mcpperm.Deny, "")
	if policy.Denies("db", "run") || policy.DeniesServer("docs") {
		t.Error("what some arguments or hints could get through is hidden")
	}
}

func TestAConditionThatDoesNotParse(t *testing.T) {
	for _, pattern := range []string{"db(", "db()", "db(a=)", "db(readonly)", "db(Destructive)", "db(a=!b)", "db(a=b|c)", "db(a={b,c})", "db(path=*.{env,pem})", "db(~/[ab]/*)", "db(path=$XDG_DATA_HOME/*)", "db(path=~bob/*)", "db(a==b)", `db(a="b)`, "db(a='b')", "db(a=b))", "(a=b)", "db)"} {
		h := newHome(t)
		if _, err := h.manager().AddRule(mcpperm.Rule{Pattern: pattern, Scope: mcpperm.Global}); err == nil {
			t.Errorf("%s was saved", pattern)
		}
		d := h.permit(globalFile, fmt.Sprintf("{\"mcp\":{\"*\":\"allow\",\n%q:\"deny\"}}", pattern)).manager().Decide(run("{}"))
		if d.Action != mcpperm.Ask || d.Broken == nil || d.Broken.Line != 2 {
			t.Errorf("%s: %s, because %s", pattern, d.Action, d.Reason)
		}
	}
}

func TestAlwaysNeverOverridesADeny(t *testing.T) {
	for rules, want := range map[string]string{
		`{"*":"ask"}`:                         "once session always read-only server-session server no",
		`{"db":"deny","db:r*":"ask"}`:         "once session always no",
		`{"db":"deny","db(owner=a)":"ask"}`:   "once session no",
		`{"db":"deny","db(read-only)":"ask"}`: "once session read-only no",
	} {
		call, p := run(`{"owner":"a"}`), saying(mcpperm.Once)
		call.Hints["readOnlyHint"] = true
		assert.NoError(t, p.authorize(withGlobal(t, `{"mcp":`+rules+`}`), call))
		if got := choices(p.questions[0]); got != want {
			t.Errorf("%s: offered %q, want %q", rules, got, want)
		}
	}
}
