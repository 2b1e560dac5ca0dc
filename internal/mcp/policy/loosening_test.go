package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func snapshotOf(global, project string) *Snapshot {
	layers := map[Source]*layer{}
	for scope, text := range map[Scope]string{Global: global, Project: project} {
		document, err := jsonfile.Parse("config.json", []byte(text))
		layers[Source{Scope: scope}] = configLayer(scope, document, err)
	}
	return &Snapshot{layers: layers}
}

func TestWhichChangesOnlyTighten(t *testing.T) {
	const old = `"*":"allow","db:wipe":"deny","git:push":"ask"`
	for now, want := range map[string]string{
		`"*":"allow","db:wipe":"deny","git:push":"ask","db":"deny"`:     "",
		`"*":"ask","db:wipe":"deny","git:push":"ask"`:                   "",
		`"db:wipe":"deny","git:push":"deny"`:                            "",
		`"*":"allow","db:wipe":"deny","git:push":"ask","web:*":"ask"`:   "",
		`"*":"allow","git:push":"ask"`:                                  `removes "db:wipe": deny`,
		`"*":"allow","db:wipe":"deny","git:push":"ask","db_wipe":"ask"`: `adds "db_wipe": ask`,
		`"*":"allow","db:wipe":"deny","git:push":"ask","git:*":"allow"`: `adds "git:*": allow`,
	} {
		file := func(rules string) *Snapshot { return snapshotOf(`{"permission":{"mcp":{`+rules+`}}}`, "{}") }
		if got := strings.Join(file(now).Loosenings(Source{Scope: Global}, file(old)), "; "); got != want {
			t.Errorf("%s: got %q, want %q", now, got, want)
		}
	}
}

func TestAChangeWithNoLooseningsNeverAllowsMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	action := func() string { return pick(`"allow"`, `"ask"`, `"deny"`) }
	rule := func() string {
		pattern := pick("*", "db", "db:*", "db:wipe", "db_wipe", "wipe", "*:wipe", "git", "git:wipe", "git:read", "mcp_call", "*(read-only)", "db:*(x=1)", "git:*(x!=1)")
		return fmt.Sprintf("%q:%s", pattern, action())
	}
	head := func() string {
		return pick("{", "{", `{"yoloMode":true,`, `{"yoloMode":false,`) + `"permission":{` + pick("", `"*":`+action()+",")
	}
	file := func(head string, rules []string) string { return head + `"mcp":{` + strings.Join(rules, ",") + "}}}" }
	ws := workspace.In(pi.Dirs{Agent: t.TempDir(), Project: t.TempDir()}, pi.Approved)
	configuration := &Configuration{Spellings: names.NewServers([]names.Server{{Name: "db"}, {Name: "git"}})}
	decide := func(s *Snapshot, call Call) Action {
		p := &Policy{configuration: configuration, workspace: ws, session: newSession()}
		p.addStack([]*layer{s.layer(Source{Scope: Global}), s.layer(Source{Scope: Project})}, ws.Trusted)
		return p.Decide(call).Action
	}

	tightenings := 0
	for range 6000 {
		start := head()
		rules := []string{rule(), rule(), rule()}
		at := random.IntN(len(rules))
		edited := slices.Delete(slices.Clone(rules), at, at+random.IntN(2))
		if random.IntN(3) > 0 {
			edited = slices.Insert(edited, random.IntN(len(edited)+1), rule())
		}
		old := file(start, rules)
		now := file(pick(start, start, head()), edited)
		other := file(head(), []string{rule()})
		source, before, after := Source{Scope: Global}, snapshotOf(old, other), snapshotOf(now, other)
		if random.IntN(2) == 0 {
			source, before, after = Source{Scope: Project}, snapshotOf(other, old), snapshotOf(other, now)
		}
		if len(after.Loosenings(source, before)) > 0 {
			continue
		}
		tightenings++
		for range 12 {
			tool := names.Tool{Server: pick("db", "git"), Name: pick("wipe", "read"), Hints: map[string]bool{"readOnlyHint": random.IntN(2) == 0}}
			tool.Schema = []byte(pick(`{"properties":{"x":{}}}`, `{"properties":{}}`))
			call := Call{Tool: tool, Arguments: []byte(pick(`{}`, `{"x":1}`, `{"x":2}`))}
			if decide(after, call) > decide(before, call) {
				t.Fatalf("%s:%s %s with %s is looser after the %s file changed from\n%s to\n%s beside\n%s", tool.Server, tool.Name, call.Arguments, tool.Schema, source.Scope, old, now, other)
			}
		}
	}
	if tightenings < 1000 {
		t.Errorf("only %d changes were taken to tighten", tightenings)
	}
}
