package mcpperm_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

func TestAddRule(t *testing.T) {
	allow := mcpperm.Rule{Pattern: "db", Action: mcpperm.Allow, Scope: mcpperm.Global}
	deny := mcpperm.Rule{Pattern: "db", Action: mcpperm.Deny, Scope: mcpperm.Global}
	for name, tt := range map[string]struct {
		rule          mcpperm.Rule
		before, after string
	}{
		"order stays":           {allow, `{"z*":"allow","*a":"deny"}`, `{"z*":"allow","*a":"deny","db":"allow"}`},
		"one action":            {allow, `"ask"`, `{"*":"ask","db":"allow"}`},
		"moves to the end":      {allow, `{"db":"deny","*":"ask"}`, `{"*":"ask","db":"allow"}`},
		"already last":          {allow, `{"*":"ask","db":/* why */"deny"}`, `{"*":"ask","db":/* why */"allow"}`},
		"repeated":              {allow, `{"db":"ask","*":"ask","db":"ask"}`, `{"*":"ask","db":"allow"}`},
		"a deny keeps a reason": {deny, `{"db":{"action":"deny","reason":"x"},"*":"ask"}`, `{"*":"ask","db":{"action":"deny","reason":"x"}}`},
		"an allow has none":     {allow, `{"db":{"action":"deny","reason":"x"}}`, `{"db":"allow"}`},
	} {
		h := newHome(t).permit(globalFile, `{"mcp":`+tt.before+`}`)
		_, err := h.manager().AddRule(tt.rule)
		if got := h.read(globalFile); err != nil || got != `{"permission":{"mcp":`+tt.after+`}}` {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, tt.after)
		}
	}
}

func TestAddRuleRefuses(t *testing.T) {
	for want, tt := range map[string]struct {
		rule    mcpperm.Rule
		content string
	}{
		"is empty":        {mcpperm.Rule{Scope: mcpperm.Global}, "{}"},
		"global or":       {mcpperm.Rule{Pattern: "db", Scope: mcpperm.Agent}, "{}"},
		"only a deny":     {mcpperm.Rule{Pattern: "db", Scope: mcpperm.Global, Action: mcpperm.Ask, Reason: "x"}, "{}"},
		"has 502":         {mcpperm.Rule{Pattern: "db", Scope: mcpperm.Global, Reason: strings.Repeat("😀", 251)}, "{}"},
		"ends before":     {mcpperm.Rule{Pattern: "db", Scope: mcpperm.Global}, `{"permission":`},
		`"mcp" is a list`: {mcpperm.Rule{Pattern: "db", Scope: mcpperm.Global}, `{"permission":{"mcp":[]}}`},
	} {
		h := newHome(t).write(globalFile, tt.content)
		if _, err := h.manager().AddRule(tt.rule); err == nil || !strings.Contains(err.Error(), want) || h.read(globalFile) != tt.content {
			t.Errorf("got %v and %s, want %q and no change", err, h.read(globalFile), want)
		}
	}
}

func TestParallelRulesAreAllKept(t *testing.T) {
	h := newHome(t)
	var writers sync.WaitGroup
	for pattern := range strings.FieldsSeq("a b c d e f g h") {
		writers.Go(func() {
			if _, err := h.manager().AddRule(mcpperm.Rule{Pattern: pattern, Scope: mcpperm.Project}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if rules := h.manager().Policy(mcpperm.Caller{}).Rules(); len(rules) != 8 {
		t.Errorf("got %v", rules)
	}
}
