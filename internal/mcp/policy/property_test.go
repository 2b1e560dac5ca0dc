package policy

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// The generators draw from so few names that rules often match and collide.
var (
	someServers = []string{"db", "db_x", "my-db"}
	someTools   = []string{"read", "read_rows", "get-sum", "db", "db_read", "x_read", "wipe_db", "mcp_status"}

	actions  = rapid.SampledFrom([]Action{Deny, Ask, Allow})
	patterns = rapid.OneOf(
		rapid.SampledFrom(slices.Concat(someServers, someTools, []string{"*", "**", "mcp", "mcp_call", "mcp__*", "*ead*", "mcp_server_db"})),
		spellings(append([]string{"*", "d?", "my_db"}, someServers...), append([]string{"*", "read*", "*_db", "get_sum"}, someTools...)),
	)
	subjects = rapid.Custom(func(t *rapid.T) Call {
		server, tool := rapid.SampledFrom(someServers).Draw(t, "server"), rapid.SampledFrom(someTools).Draw(t, "tool")
		name := spellings([]string{server}, []string{tool}).Draw(t, "name")
		return rapid.SampledFrom([]Call{
			callOf(server, tool),
			{Input: &Input{Tool: name}},
			{Input: &Input{Tool: tool}},
			{Input: &Input{Describe: name}},
			{Input: &Input{Connect: server}},
			{Input: &Input{Search: tool}},
			{Input: &Input{Server: server}},
			{Input: &Input{}},
			inPi("mcp__db__read_0123abcd"),
		}).Draw(t, "subject")
	})
)

func spellings(servers, tools []string) *rapid.Generator[string] {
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
	p := &Policy{configuration: &Configuration{Spellings: names.ServersNamed(someServers...)}, workspace: &workspace.Workspace{}, session: newSession()}
	p.addStack(slices.Clone(layers), func() bool { return approved })
	return p
}

func drawSubjects(t *rapid.T) []Call { return rapid.SliceOfN(subjects, 30, 30).Draw(t, "subjects") }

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

func TestDeniesAgreesWithDecide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := policyOf(rapid.Bool().Draw(t, "approved"), drawLayers(t)...)
		for _, server := range someServers {
			for _, tool := range someTools {
				if d := p.Decide(callOf(server, tool)); p.Offers(callOf(server, tool).Tool) == (d.Action == Deny) {
					t.Fatalf("Denies(%s, %s) disagrees with %s", server, tool, d.Action)
				}
			}
		}
	})
}

func TestADeniedServerHasNoToolThatGetsThrough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := policyOf(rapid.Bool().Draw(t, "approved"), drawLayers(t)...)
		for _, server := range someServers {
			for _, tool := range someTools {
				if d := p.Decide(callOf(server, tool)); p.DeniesServer(server) && d.Action != Deny {
					t.Fatalf("%s is denied as a whole, but %s is %s because %s", server, tool, d.Action, d.Reason)
				}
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
		for _, subject := range []Call{
			{Tool: callOf("db", "x").Tool, Arguments: []byte(name)}, {Input: &Input{Tool: name}}, {Input: &Input{Search: name}}, callOf(name, name), inPi(name),
		} {
			if d := p.Decide(subject); d.Action != Deny {
				t.Errorf("%+v escapes a last catch-all deny: %s", subject, d.Reason)
			}
		}
		if !p.DeniesServer(name) {
			t.Errorf("the server %q escapes a last catch-all deny", name)
		}
	})
}

func TestIndexFindsEveryRuleThatMatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayer(t, Global)
		p := policyOf(true, l)
		for _, subject := range drawSubjects(t) {
			s := spell(p.resolve(subject), p.configuration.Spellings)
			found := l.index().candidates(s.words())
			for _, m := range l.index().patterns {
				if s.match(m).certainty != noMatch && !slices.Contains(found, m) {
					t.Fatalf("%+v: the index misses %q", subject, m.Pattern)
				}
			}
		}
	})
}

var (
	someConditions = rapid.SampledFrom([]string{"(read-only)", "(destructive)", "(owner=acme)", "(owner=a*)", "(*ACME*)", "(owner=acme, read-only)", "(path=/srv/*)", "(owner!=acme)"})
	invocations    = rapid.Custom(func(t *rapid.T) Call {
		call := subjects.Draw(t, "subject")
		call.Arguments = rapid.SampledFrom([][]byte{
			nil, []byte(`{}`), []byte(`{"owner":"acme"}`), []byte(`{"owner":["ACME","b"]}`), []byte(`{"path":"/srv/../x"}`), []byte(`{"a":1,"A":2}`),
		}).Draw(t, "arguments")
		call.Tool.Hints = rapid.SampledFrom([]map[string]bool{nil, {}, {"readOnlyHint": true}}).Draw(t, "hints")
		call.Tool.Schema = rapid.SampledFrom([][]byte{nil, []byte(`{}`), []byte(`{"properties":{"owner":{},"path":{}}}`)}).Draw(t, "schema")
		return call
	})
)

func TestAddingAConditionalDenyNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layers, trusted := drawLayers(t), rapid.Bool().Draw(t, "trusted")
		for _, l := range layers {
			for i := range l.rules {
				l.rules[i].Pattern += rapid.OneOf(rapid.Just(""), someConditions).Draw(t, "conditions")
			}
		}
		before := policyOf(trusted, layers...)
		scope := rapid.IntRange(0, len(layers)-1).Draw(t, "scope")
		l := *layers[scope]
		deny := Rule{Pattern: patterns.Draw(t, "deny") + someConditions.Draw(t, "condition"), Action: Deny, Scope: l.scope}
		l.rules = slices.Insert(slices.Clone(l.rules), rapid.IntRange(0, len(l.rules)).Draw(t, "place"), deny)
		layers[scope] = l.finish()
		after := policyOf(trusted, layers...)
		for _, subject := range rapid.SliceOfN(invocations, 30, 30).Draw(t, "calls") {
			was, is := before.Decide(subject), after.Decide(subject)
			if is.Action > was.Action {
				t.Fatalf("%+v was %s because %s, and is %s because %s", subject, was.Action, was.Reason, is.Action, is.Reason)
			}
			if subject.Input == nil && subject.PiName == "" && !after.Offers(subject.Tool) && is.Action == Allow {
				t.Fatalf("%+v is hidden, but allowed because %s", subject, is.Reason)
			}
		}
	})
}

// rankedDecision is the decision rule of the first release, for a tool's true
// names: each rule cancels the earlier ones that are as broad or broader.
func rankedDecision(layers []*layer, tool names.Tool) Action {
	const unknown = "\x00\x00\x00\x00\x00\x00"
	unprefixed := names.Tool{Server: tool.Server, Name: tool.Name}.Unprefixed()
	spell := func(server string, tools ...string) (all []string) {
		for _, name := range names.AppendNew(nil, tools...) {
			all = names.AppendSpellings(names.AppendSpellings(all, server, name), names.Sanitize(server), name)
		}
		return append(all, "mcp__"+names.Sanitize(server)+"__"+names.Sanitize(tools[0]))
	}
	bare := slices.DeleteFunc([]string{tool.Name, unprefixed}, func(name string) bool { return name == tool.Server })
	ranks := []struct{ targets, spellings []string }{
		{[]string{"mcp"}, spell(unknown, unknown)},
		{[]string{"mcp_call"}, nil},
		{bare, spell(unknown, tool.Name, unprefixed)},
		{[]string{tool.Server}, spell(tool.Server, unknown)},
	}
	type ranked struct {
		Rule
		breadth int
	}
	var active []ranked
	fallback, yolo := Ask, false
	for _, l := range layers {
		fallback, yolo = cmp.Or(l.fallback, &Rule{Action: fallback}).Action, *cmp.Or(l.yolo, &yolo)
		for _, r := range l.rules {
			matches := func(targets, spellings []string) bool {
				m := newPattern(&r)
				return m.matchesTarget(r.Pattern, targets...) || m.matches(r.Pattern, spellings...)
			}
			owner, _ := policyOf(true).configuration.Spellings.Owner(r.Pattern)
			if !matches(append(operation{mode: modeTool, tool: tool}.targets().Slice(), "mcp"), spell(tool.Server, tool.Name, unprefixed)) ||
				r.Action == Allow && (owner != "" && owner != tool.Server || isDiscoveryTarget(r.Pattern)) {
				continue
			}
			next := ranked{r, 0}
			if i := slices.IndexFunc(ranks, func(rank struct{ targets, spellings []string }) bool { return matches(rank.targets, rank.spellings) }); i >= 0 {
				next.breadth = 5 - i
			} else if names.HasWildcard(r.Pattern) {
				next.breadth = 1
			}
			active = append(slices.DeleteFunc(active, func(earlier ranked) bool {
				return earlier.breadth >= next.breadth || next.Action == Allow && earlier.Action == Ask && earlier.Scope != next.Scope
			}), next)
		}
	}
	if len(active) > 0 {
		fallback = slices.MinFunc(active, func(a, b ranked) int { return cmp.Compare(a.Action, b.Action) }).Action
	}
	if fallback == Ask && yolo {
		return Allow
	}
	return fallback
}

func TestNoPolicyIsMoreLenientThanUnderRanks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layers := drawLayers(t)
		p := policyOf(true, layers...)
		for _, server := range someServers {
			for _, name := range someTools {
				if was, is := rankedDecision(layers, callOf(server, name).Tool), p.Decide(callOf(server, name)); is.Action > was {
					t.Fatalf("%s:%s was %s, and is %s because %s", server, name, was, is.Action, is.Reason)
				}
			}
		}
	})
}

func FuzzParsePattern(f *testing.F) {
	for _, seed := range []string{"db:run(sql=*drop *)", `*( read-only , a.b*="x,(y)" )`, "a(", `a("`, "(x)", "a(=)", "a(b|c!=https://*.d:*/e)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, key string) {
		pattern, parsed, err := parseKey(key, Deny)
		if err != nil || parsed == nil {
			if pattern != key {
				t.Fatalf("%q lost a part of itself: %q", key, pattern)
			}
			return
		}
		var written []string
		for _, c := range parsed {
			operator := map[bool]string{false: "=", true: "!="}[c.negated]
			written = append(written, cmp.Or(c.hint, c.name()+operator+`"`+c.glob.text+`"`))
		}
		again := pattern + "(" + strings.Join(written, ",") + ")"
		if _, reparsed, err := parseKey(again, Deny); err != nil || !reparsed.within(parsed) || !parsed.within(reparsed) {
			t.Fatalf("%q is %v, but %q is %v: %v", key, parsed, again, reparsed, err)
		}
	})
}
