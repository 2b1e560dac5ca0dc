package subagents_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/subagents"
)

func TestRoutingCases(t *testing.T) {
	data, err := os.ReadFile("testdata/routing.json")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Models []subagents.Model
		Cases  []struct {
			Name, Agent, Parent, Model string
			ParentThinking, Thinking   subagents.Level
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	if len(file.Cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			router := subagents.Router{Parent: c.Parent, Thinking: c.ParentThinking, Models: file.Models}
			got, err := router.Route(subagents.Agent{ID: c.Agent}, subagents.Override{})
			if err != nil || got.Model.String() != c.Model || got.Thinking != c.Thinking || got.Reason == "" {
				t.Errorf("got %+v, %v; want %s at %s, with a reason", got, err, c.Model, c.Thinking)
			}
		})
	}
}

// routerOver offers the ids from one provider. The first is the parent's.
func routerOver(ids string) subagents.Router {
	var router subagents.Router
	for id := range strings.FieldsSeq(ids) {
		router.Models = append(router.Models, subagents.Model{Provider: "p", ID: id})
	}
	router.Parent = router.Models[0].String()
	return router
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct{ ids, want string }{
		{"MiniMax-M3.1 MiniMax-M3-Flash MiniMax-M3.1-Flash", "MiniMax-M3.1-Flash"},
		{"minimax.minimax-m3 minimax-m3-flash minimax.minimax-m3-flash", "minimax.minimax-m3-flash"},
		{"a/models/glm-5p3 a/routers/glm-5p3-flash a/models/glm-5.3-flash", "a/models/glm-5.3-flash"},
		{"zai-glm-5-3 zai-glm-5-3-flash", "zai-glm-5-3-flash"},
		{"glm-5.3 glm-5.3-flashx glm-5.3-flash:batch", "glm-5.3"},
		{"gpt-6-astra gpt-6-luna-healthcare", "gpt-6-astra"},
		{"gpt-6-astra-healthcare gpt-6-luna", "gpt-6-astra-healthcare"},
		{"gpt-4o-2024-08-06 gpt-4-mini gpt-4o-mini-2024-07-18", "gpt-4o-mini-2024-07-18"},
		{"gpt-5.4-pro gpt-5.4 gpt-5.4-nano gpt-5.4-mini", "gpt-5.4-mini"},
		{"gpt-5.1-sol gpt-5.9-luna gpt-5.10-luna", "gpt-5.10-luna"},
		{"claude-3-opus-20240229 claude-3-5-haiku claude-3-haiku-20240307", "claude-3-haiku-20240307"},
		{"claude-opus-4-0 claude-haiku-4@20250514", "claude-haiku-4@20250514"},
		{"anthropic.claude-opus-4-6-v1 anthropic.claude-sonnet-4-6", "anthropic.claude-sonnet-4-6"},
		{"qwen3.5-plus-11-15 qwen3.5-flash-02-23", "qwen3.5-flash-02-23"},
		{"qwen-max qwen3-flash qwen-plus", "qwen3-flash"},
		{"deepseek-v4-pro deepseek-v4-flash-0731 deepseek-v4-flash-1017 deepseek-v4.1-flash", "deepseek-v4-flash-1017"},
		{"gemini-3-pro gemini-3-flash-preview gemini-3-flash-001", "gemini-3-flash-001"},
		{"gemini-3-pro gemini-3-flash gemini-3-flash-preview", "gemini-3-flash"},
		{"chatgpt-5 chatgpt-5-mini", "chatgpt-5"},
	} {
		got, err := routerOver(c.ids).Route(subagents.Agent{ID: "explore"}, subagents.Override{})
		if err != nil || got.Model.ID != c.want {
			t.Errorf("among %s: got %+v, %v; want %s", c.ids, got, err, c.want)
		}
	}
}

func TestDeclaredProfiles(t *testing.T) {
	declared := map[string]subagents.Profile{
		"Llama":   {Group: subagents.BySize, Tiers: []subagents.Tier{{Name: "8b", Size: "S"}, {Name: "405B", Size: "L"}, {Name: "70b", Size: "M"}}},
		"gpt-oss": {Group: subagents.ByRole, Tiers: []subagents.Tier{{Name: "120b", Role: "planner"}, {Name: "20b", Role: "worker"}}},
		"claude":  {Group: subagents.BySize, Tiers: []subagents.Tier{{Name: "opus", Size: "L"}, {Name: "haiku", Size: "S"}}},
	}
	for _, c := range []struct{ ids, want string }{
		{"llama-3.1-405b llama-3.1-8b llama-3.1-70b", "llama-3.1-70b"},
		{"gpt-oss-120b gpt-oss-20b", "gpt-oss-20b"},
		{"claude-opus-5 claude-sonnet-5 claude-haiku-5", "claude-haiku-5"},
		{"qwen3-max qwen3-plus", "qwen3-plus"},
	} {
		router := routerOver(c.ids)
		router.Profiles = declared
		if got, err := router.Route(subagents.Agent{ID: "custom"}, subagents.Override{}); err != nil || got.Model.ID != c.want {
			t.Errorf("among %s: got %+v, %v; want %s", c.ids, got, err, c.want)
		}
	}
}

func TestNamedModels(t *testing.T) {
	router := routerOver("claude-opus-5 claude-haiku-5 other")
	agent := subagents.Agent{ID: "explore", Model: "p/other"}
	for request, want := range map[string]string{"": "other", "p/claude-opus-5": "claude-opus-5"} {
		if got, err := router.Route(agent, subagents.Override{Model: request}); err != nil || got.Model.ID != want {
			t.Errorf("request %q: got %+v, %v; want %s", request, got, err, want)
		}
	}
	for _, missing := range []string{"none/missing", "another", "p/haiku"} {
		agent.Model = missing
		if _, err := router.Route(agent, subagents.Override{}); err == nil || !strings.Contains(err.Error(), `"`+missing+`"`) {
			t.Errorf("model %s: got %v, want an error that names it", missing, err)
		}
	}
}

func TestModelsInDefinitions(t *testing.T) {
	router := routerOver("claude-opus-5 claude-opus-6 claude-sonnet-4 claude-sonnet-6 claude-haiku-5 claude-fable-4 local:high")
	router.Thinking = subagents.Max
	for i := range router.Models {
		router.Models[i].Levels = []subagents.Level{subagents.Low, subagents.Medium, subagents.High}
	}
	for _, c := range []struct {
		agent   subagents.Agent
		request subagents.Override
		want    string
	}{
		{want: "claude-haiku-5 high, else claude-opus-5"},
		{agent: subagents.Agent{Model: "inherit"}, want: "claude-opus-5 high"},
		{agent: subagents.Agent{Model: "opus"}, want: "claude-opus-5 high"},
		{agent: subagents.Agent{Model: "Sonnet:low"}, want: "claude-sonnet-6 low, else claude-opus-5"},
		{agent: subagents.Agent{Model: "fable"}, want: "claude-fable-4 high, else claude-opus-5"},
		{agent: subagents.Agent{Model: "mini"}, want: "claude-haiku-5 high, else claude-opus-5"},
		{agent: subagents.Agent{Model: "claude-sonnet-4"}, want: "claude-sonnet-4 high pinned"},
		{agent: subagents.Agent{Model: "p/claude-sonnet-4:medium"}, want: "claude-sonnet-4 medium pinned"},
		{agent: subagents.Agent{Model: "p/claude-sonnet-4:medium", Thinking: "low"}, want: "claude-sonnet-4 low pinned"},
		{agent: subagents.Agent{Model: "p/local:high"}, want: "local:high high pinned"},
		{agent: subagents.Agent{Thinking: "low"}, request: subagents.Override{Model: "p/claude-opus-6:medium"}, want: "claude-opus-6 medium pinned"},
		{agent: subagents.Agent{Model: "opus:low"}, request: subagents.Override{Thinking: "medium"}, want: "claude-opus-5 medium"},
	} {
		c.agent.ID = "explore"
		route, err := router.Route(c.agent, c.request)
		got := route.Model.ID + " " + string(route.Thinking)
		if route.Pinned {
			got += " pinned"
		}
		if route.Fallback != nil {
			got += ", else " + route.Fallback.Model.ID
		}
		if err != nil || got != c.want {
			t.Errorf("model %q, request %+v: got %s, %v; want %s", c.agent.Model, c.request, got, err, c.want)
		}
	}
	if _, err := router.Route(subagents.Agent{}, subagents.Override{Model: "mini"}); err == nil {
		t.Error("a request for a tier that the parent's family lacks got another model")
	}
}

func TestCandidatesAreEnabledAndNoDearer(t *testing.T) {
	for _, c := range []struct {
		enabled []string
		costs   []float64 // of the models below
		want    string
	}{
		{nil, []float64{20, 15, 5, 1}, "claude-haiku-5"},
		{nil, []float64{20, 15, 5, 21}, "claude-haiku-4"},
		{nil, []float64{20, 15, 21, 21}, "claude-sonnet-5"},
		{nil, []float64{1, 15, 5, 2}, "claude-opus-5"},
		{nil, []float64{20, 15, 5, 20}, "claude-haiku-4"},
		{nil, []float64{20, 20, 20, 20}, "claude-haiku-5"},
		{nil, []float64{0, 15, 5, 2}, "claude-haiku-5"},
		{[]string{"p/claude-sonnet-5", "p/claude-haiku-4"}, nil, "claude-haiku-4"},
		{[]string{"q/claude-haiku-5"}, nil, "claude-opus-5"},
	} {
		router := routerOver("claude-opus-5 claude-sonnet-5 claude-haiku-4 claude-haiku-5")
		router.Enabled = c.enabled
		for i, cost := range c.costs {
			router.Models[i].Cost = cost
		}
		if got, err := router.Route(subagents.Agent{ID: "explore"}, subagents.Override{}); err != nil || got.Model.ID != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestThinking(t *testing.T) {
	for _, c := range []struct {
		offered                           string
		parent, definition, request, want subagents.Level
	}{
		{offered: "off low high", parent: "off", want: "low"},
		{offered: "off low high", want: "low"},
		{offered: "max high", want: "high"},
		{offered: "low high", parent: "max", definition: "low", want: "low"},
		{offered: "low high", definition: "low", request: "medium", want: "high"},
		{offered: "low high", request: "max", want: "high"},
		{offered: "off minimal low", request: "off", want: "minimal"},
		{offered: "off", parent: "high", request: "high", want: "off"},
	} {
		router := routerOver("m")
		router.Thinking = c.parent
		for level := range strings.FieldsSeq(c.offered) {
			router.Models[0].Levels = append(router.Models[0].Levels, subagents.Level(level))
		}
		got, err := router.Route(subagents.Agent{Thinking: c.definition}, subagents.Override{Thinking: c.request})
		if err != nil || got.Thinking != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func FuzzRoutingStaysWithTheProvider(f *testing.F) {
	f.Add("claude-opus-5-5", "claude-haiku-5.5", "explore")
	f.Add("İ/MiniMax-M3", "minimax.minimax-m3-flash-v1:0", "reviewer")
	f.Fuzz(func(t *testing.T, parent, other, agent string) {
		router := subagents.Router{Parent: "p/" + parent, Models: []subagents.Model{
			{Provider: "q", ID: other}, {Provider: "p", ID: parent}, {Provider: "p", ID: other},
		}}
		if got, err := router.Route(subagents.Agent{ID: agent}, subagents.Override{}); err != nil || got.Model.Provider != "p" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
