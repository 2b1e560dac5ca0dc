package mcpperm_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

type knownCase struct {
	Name                                 string
	Servers                              []string
	Call                                 mcpperm.Call
	Global, Project, Agent, ProjectAgent json.RawMessage
	Approved                             bool

	Rules, Arguments json.RawMessage
	Declares         []string
	Annotations      map[string]bool

	Targets  []string
	Decision mcpperm.Action
}

func loadCases(t *testing.T) (cases struct{ Targets, Decisions, Conditions, Limits []knownCase }) {
	data, err := os.ReadFile("testdata/cases.json")
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal(data, &cases))
	if len(cases.Targets) == 0 || len(cases.Decisions) == 0 {
		t.Fatal("there are no cases")
	}
	return cases
}

func TestKnownTargets(t *testing.T) {
	for _, c := range loadCases(t).Targets {
		t.Run(c.Name, func(t *testing.T) {
			if got := append(mcpperm.Targets(c.Call, c.Servers), "mcp"); !slices.Equal(got, c.Targets) {
				t.Errorf("Targets = %q, want %q", got, c.Targets)
			}
			if got := newHome(t).open(mcpperm.Options{Servers: c.Servers}).Decide(c.Call).Targets; !slices.Equal(got, c.Targets) {
				t.Errorf("the decision's targets are %q, want %q", got, c.Targets)
			}
		})
	}
}

func TestKnownDecisions(t *testing.T) {
	for _, c := range loadCases(t).Decisions {
		t.Run(c.Name, func(t *testing.T) {
			h := newHome(t).permit(globalFile, string(c.Global)).permit(projectFile, string(c.Project)).
				permit(agentFile, string(c.Agent)).permit(projectAgentFile, string(c.ProjectAgent))
			options := mcpperm.Options{Servers: c.Servers}
			if c.Approved {
				options.Approval = mcpperm.Approved
			}
			if got := h.open(options).Policy(scout).Decide(c.Call); got.Action != c.Decision || got.Broken != nil {
				t.Errorf("got %s, want %s: %s", got.Action, c.Decision, got.Reason)
			}
		})
	}
}
