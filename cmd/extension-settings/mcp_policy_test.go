package main

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

type permissionCase struct {
	Name                                       string
	Servers                                    []string
	Call, Global, Project, Agent, ProjectAgent json.RawMessage
	Approved                                   bool

	Targets  []string
	Decision *mcpperm.Action
}

func (c permissionCase) home(t *testing.T) *testbed.Home {
	h := testbed.NewHome(t)
	testbed.SetHome(t, h.Dir)
	servers := map[string]any{}
	for _, name := range c.Servers {
		servers[name] = map[string]string{"command": "unused"}
	}
	h.Write(".pi/agent/mcp.json", map[string]any{"mcpServers": servers})
	h.Write(".pi/agent/trust.json", map[string]bool{h.Project: c.Approved})
	for folder, scopes := range map[string][2]json.RawMessage{".pi/agent": {c.Global, c.Agent}, "project/.pi": {c.Project, c.ProjectAgent}} {
		if scopes[0] != nil {
			h.Write(folder+"/extensions/pi-permission-system/config.json", `{"permission":`+string(scopes[0])+"}")
		}
		if scopes[1] != nil {
			h.Write(folder+"/agents/Scout.md", "---\npermission: "+string(scopes[1])+"\n---\n")
		}
	}
	return h
}

func TestCheckGivesTheKnownAnswers(t *testing.T) {
	var cases struct{ Targets, Decisions []permissionCase }
	data, err := os.ReadFile("../../mcpperm/testdata/cases.json")
	if err != nil || json.Unmarshal(data, &cases) != nil || len(cases.Decisions) == 0 {
		t.Fatalf("the cases cannot be read: %v", err)
	}
	for _, c := range append(cases.Targets, cases.Decisions...) {
		t.Run(c.Name, func(t *testing.T) {
			h := c.home(t)
			var stdout bytes.Buffer
			a := &app{stdout: &stdout, stderr: t.Output()}
			status := a.run([]string{"mcp", "check", string(c.Call), "--json", "--agent", "scout", "--agent-dir", h.Agent, "-C", h.Project})
			var got mcpperm.Decision
			if err := json.Unmarshal(stdout.Bytes(), &got); err != nil {
				t.Fatal(err)
			}
			if c.Decision != nil && got.Action != *c.Decision || c.Targets != nil && !slices.Equal(got.Targets, c.Targets) {
				t.Errorf("got %s", &stdout)
			}
			if (status == statusDone) != (got.Action == mcpperm.Allow) {
				t.Errorf("the status is %d for %s", status, got.Action)
			}
		})
	}
}
