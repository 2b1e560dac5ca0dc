package mcpperm

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The generators draw from so few names that rules often match and collide.
var (
	someServers = []string{"db", "db_x", "my-db"}
	someTools   = []string{"read", "read_rows", "get-sum", "db", "db_read", "x_read", "wipe_db", "mcp_status"}

	actions  = rapid.SampledFrom([]Action{Deny, Ask, Allow})
	patterns = rapid.OneOf(
		rapid.SampledFrom(slices.Concat(someServers, someTools, []string{"*", "**", "mcp", "mcp_call", "mcp__*", "*ead*", "mcp_server_db"})),
		spelled(append([]string{"*", "d?", "my_db"}, someServers...), append([]string{"*", "read*", "*_db", "get_sum"}, someTools...)),
	)
	subjects = rapid.Custom(func(t *rapid.T) Subject {
		server, tool := rapid.SampledFrom(someServers).Draw(t, "server"), rapid.SampledFrom(someTools).Draw(t, "tool")
		name := spelled([]string{server}, []string{tool}).Draw(t, "name")
		return rapid.SampledFrom([]Subject{
			Tool{server, tool},
			Call{Tool: name},
			Call{Tool: tool},
			Call{Describe: name},
			Call{Connect: server},
			Call{Search: tool},
			Call{Server: server},
			Call{},
			PiTool{"db", "mcp__db__read_0123abcd"},
		}).Draw(t, "subject")
	})
)

func spelled(servers, tools []string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{"S:T", "S_T", "S__T", "mcp__S__T"}).Draw(t, "form")
		return strings.NewReplacer("S", rapid.SampledFrom(servers).Draw(t, "S"), "T", rapid.SampledFrom(tools).Draw(t, "T")).Replace(form)
	})
}

func drawLayer(t *rapid.T, scope Scope) *layer {
	l := &layer{scope: scope, yolo: rapid.SampledFrom([]*bool{nil, nil, new(true), new(false)}).Draw(t, "yolo")}
	if rapid.Bool().Draw(t, "has fallback") {
		l.fallback = &Rule{Action: actions.Draw(t, "fallback")}
	}
	mcpRules := rapid.IntRange(0, 6).Draw(t, "mcp rules")
	for i := range mcpRules + rapid.IntRange(0, 2).Draw(t, "tool rules") {
		l.rules = append(l.rules, Rule{Pattern: patterns.Draw(t, "pattern"), Action: actions.Draw(t, "action"), Scope: scope, ToolRule: i >= mcpRules})
	}
	return l.finish()
}

func drawLayers(t *rapid.T) []*layer {
	return []*layer{drawLayer(t, Global), drawLayer(t, Project), drawLayer(t, Agent), drawLayer(t, ProjectAgent)}
}

func policyOf(approved bool, layers ...*layer) *Policy {
	p := &Policy{servers: newServerList(someServers), session: newSession()}
	p.addStack(slices.Clone(layers), func() bool { return approved })
	return p
}

func drawSubjects(t *rapid.T) []Subject { return rapid.SliceOfN(subjects, 30, 30).Draw(t, "subjects") }

func expectNoLooser(t *rapid.T, before, after *Policy) {
	for _, subject := range drawSubjects(t) {
		if was, is := before.Decide(subject), after.Decide(subject); is.Action > was.Action {
			t.Fatalf("%+v was %s because %s, and is %s because %s", subject, was.Action, was.Reason, is.Action, is.Reason)
		}
	}
}

func TestUntrustedProjectNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layers := drawLayers(t)
		expectNoLooser(t, policyOf(false, layers[0], layers[2]), policyOf(false, layers...))
	})
}

func TestAppendingADenyNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layers, approved := drawLayers(t), rapid.Bool().Draw(t, "approved")
		before := policyOf(approved, layers...)
		i := rapid.IntRange(0, len(layers)-1).Draw(t, "scope")
		layers[i] = layers[i].withLast(Rule{Pattern: patterns.Draw(t, "deny"), Action: Deny, Scope: layers[i].scope})
		expectNoLooser(t, before, policyOf(approved, layers...))
	})
}

func TestIndexAgreesWithTryingEveryRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayer(t, Global)
		for _, subject := range drawSubjects(t) {
			op := subject.resolve(policyOf(true, l))
			x, n := l.index(op.sanitized), newNames(op)
			var want []*matcher
			for i := range x.matchers {
				if n.matchedBy(&x.matchers[i]) {
					want = append(want, &x.matchers[i])
				}
			}
			if got := slices.Collect(x.matching(&n)); !slices.Equal(got, want) {
				t.Fatalf("%+v: the index finds %v, want %v", subject, got, want)
			}
		}
	})
}

func TestDeniesAgreesWithDecide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := policyOf(rapid.Bool().Draw(t, "approved"), drawLayers(t)...)
		for _, server := range someServers {
			for _, tool := range someTools {
				if d := p.Decide(Tool{server, tool}); p.Denies(server, tool) != (d.Action == Deny) {
					t.Fatalf("Denies(%s, %s) disagrees with %s", server, tool, d.Action)
				}
			}
		}
	})
}

func TestDeniesServerAgreesWithTryingEveryRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layers := drawLayers(t)
		layers[0].rules = slices.Insert(layers[0].rules, 0, Rule{Pattern: "*", Action: Deny, Scope: Global})
		layers[0].finish()
		p := policyOf(rapid.Bool().Draw(t, "approved"), layers...)
		for _, server := range append([]string{"my_db", "gone"}, someServers...) {
			want := p.Denies(server, anyName)
			for m := range p.matchers() {
				if m.Action != Deny && !p.servers.namesAnother(m.Pattern, server) {
					want = want && !slices.ContainsFunc(typicalTools(m, server), func(tool string) bool { return !p.Denies(server, tool) })
				}
			}
			if got := p.DeniesServer(server); got != want {
				t.Fatalf("DeniesServer(%s) = %v", server, got)
			}
		}
	})
}

func FuzzDecide(f *testing.F) {
	f.Add("db:r*", "mcp__db__read_0123abcd")
	f.Add("*?:**é", "my_db__")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		l := &layer{scope: Global, rules: []Rule{{Pattern: pattern, Action: Allow}, {Pattern: "*", Action: Deny}}}
		p := policyOf(true, l.finish())
		for _, subject := range []Subject{Call{Tool: name}, Call{Search: name}, Tool{name, name}, PiTool{"db", name}} {
			if d := p.Decide(subject); d.Action != Deny {
				t.Errorf("%+v escapes a last catch-all deny: %s", subject, d.Reason)
			}
		}
		if !p.DeniesServer(name) {
			t.Errorf("the server %q escapes a last catch-all deny", name)
		}
	})
}
