package mcpperm_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

func run(arguments string) mcpperm.Invocation {
	return mcpperm.Invocation{Subject: mcpperm.Tool{Server: "db", Name: "run"}, Arguments: []byte(arguments), Hints: map[string]bool{}}
}

func TestKnownConditions(t *testing.T) {
	for _, c := range loadCases(t).Conditions {
		t.Run(c.Name, func(t *testing.T) {
			call := run(string(c.Arguments))
			maps.Copy(call.Hints, c.Annotations)
			expect(t, withGlobal(t, `{"mcp":`+string(c.Rules)+`}`).Decide(call), c.Decision, "")
		})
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
		if d := withGlobal(t, `{"mcp":`+tt.rules+`}`).Decide(run(tt.arguments)); d.Action != tt.want || d.Broken != nil {
			t.Errorf("%.60s under %s: %s, because %s", tt.arguments, tt.rules, d.Action, d.Reason)
		}
	}
}

func TestPathsAreComparedAfterLinks(t *testing.T) {
	h := newHome(t).write("project/notes/deep/a.md", "").write("keys/inner/id", "")
	t.Setenv("HOME", h.dir)
	must(t, os.Symlink(h.path("keys/inner"), h.path("project/notes/out")))
	must(t, os.Symlink(h.path("keys/new"), h.path("project/notes/dangling")))
	must(t, os.Symlink(h.path("project/notes/deep"), h.path("project/in")))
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
	for _, pattern := range []string{"db(", "db()", "db(a=)", "db(readonly)", "db(Destructive)", "db(a!=b)", "db(a==b)", `db(a="b)`, "db(a='b')", "db(a=b))", "(a=b)", "db)"} {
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
		`{"*":"ask"}`:                         "once session always read-only server no",
		`{"db":"deny","db:r*":"ask"}`:         "once session always no",
		`{"db":"deny","db(owner=a)":"ask"}`:   "once session no",
		`{"db":"deny","db(read-only)":"ask"}`: "once session read-only no",
	} {
		call, p := run(`{"owner":"a"}`), saying(mcpperm.Once)
		call.Hints["readOnlyHint"] = true
		must(t, p.authorize(withGlobal(t, `{"mcp":`+rules+`}`), call))
		if got := choices(p.questions[0]); got != want {
			t.Errorf("%s: offered %q, want %q", rules, got, want)
		}
	}
}
