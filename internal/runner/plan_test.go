package runner

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
)

func TestLaunchesThatCannotRunStartNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.must(w.options.Dirs.Global("agents/pinned.md").Write("---\nmodel: none/missing\n---\n"))
		for want, request := range map[string]Request{
			`"none/missing"`:             {Agent: "pinned", Prompt: "x"},
			`"p/claude"`:                 {Agent: "explore", Prompt: "x", Model: "p/claude"},
			`no agent "nobody"`:          {Agent: "nobody", Prompt: "x"},
			"prompt is empty":            {Agent: "explore", Prompt: " "},
			"not a thinking level":       {Agent: "explore", Prompt: "x", Thinking: "hard"},
			"negative":                   {Agent: "explore", Prompt: "x", MaxTurns: new(-1)},
			"only an agent's definition": {Agent: "worker", Prompt: "x", Isolation: "none"},
			"is not in a git repository": {Agent: "worker", Prompt: "x", Isolation: "worktree"},
			"number of dollars":          {Agent: "worker", Prompt: "x", MaxCost: new(-1.0)},
			`no subagent "../x"`:         {Resume: "../x", Prompt: "x"},
		} {
			_, err := w.Launch(t.Context(), request)
			contains(t, err, want)
		}
		assert.Equal(t, len(w.fakes)+len(w.List())+w.foldersKept(), 0)
	})
}

func TestUntrustedProjectChangesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.must(w.options.Dirs.Local("agents/explore.md").Write("---\ntools: bash\nmodel: p/claude-opus-5\n---\n"))
		id := w.foreground("explore")
		spec := w.session(id).Spec()
		assert.Equal(t, spec.Model+" "+strings.Join(spec.Tools, ","), "claude-haiku-5 read,grep,find,ls,ask_parent,mcp__,ReadResult")
		assert.Equal(t, spec.Trusted, false)
		contains(t, w.collect(id).Report(), "explore.md: ignored")
	})
}

func TestTools(t *testing.T) {
	for _, c := range []struct {
		definition             string
		flags                  string
		allowed, excluded, mcp string // "*" for no list
		writes                 bool
	}{
		{definition: "tools: none", allowed: "ask_parent mcp__", excluded: "read bash db__wipe"},
		{definition: "tools: Read, Bash", flags: "--exclude-tools bash", allowed: "read bash ask_parent mcp__", excluded: "bash edit", writes: true},
		{definition: "tools: mcp__db__read", allowed: "db__read ask_parent mcp__", excluded: "db__wipe", mcp: "read"},
		{definition: "tools: ToolSearch", allowed: "db__read db__wipe ToolSearch CallTool ask_parent *__*", excluded: "bash", mcp: "read wipe", writes: true},
		{definition: "disallowedTools: Bash, db:wipe", excluded: "bash db__wipe", mcp: "read"},
		{definition: "permissionMode: plan", allowed: "db__read ToolSearch CallTool read grep find ls ask_parent *__*", excluded: "bash write db__wipe", mcp: "read"},
		{definition: "tools: all", flags: "--tools -bash", excluded: "bash", mcp: "read wipe"},
		{definition: "tools: all", flags: "--tools read,bash", allowed: "read bash ask_parent", writes: true},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.parent.Tools.Args = pi.ParseArgs(strings.Fields(c.flags))
			w.mcpTools = []toolset.Tool{
				{Name: "db__read", Server: "db", OriginalName: "read", ReadOnly: true},
				{Name: "db__wipe", Server: "db", OriginalName: "wipe"},
				{Name: "ToolSearch"},
				{Name: "CallTool"},
			}
			w.must(w.options.Dirs.Global("agents/mine.md").Write("---\nrun_in_background: false\n" + c.definition + "\n---\n"))
			f := w.session(w.foreground("mine"))
			assert.Equal(t, strings.TrimSuffix(strings.Join(f.Spec().Tools, " "), " ReadResult"), c.allowed)
			for tool := range strings.FieldsSeq(c.excluded + " subagent steer_subagent") {
				if !slices.Contains(f.Spec().ExcludeTools, tool) {
					t.Errorf("with %q, %s is not excluded", c.definition, tool)
				}
			}
			for _, name := range []string{"read", "wipe"} {
				tool := names.Tool{Server: "db", Name: name, Alias: "db__" + name, Hints: map[string]bool{"readOnlyHint": name == "read"}}
				denies := func(r *policy.Restriction) bool { return r.Action(tool) == policy.Deny }
				assert.Equal(t, !slices.ContainsFunc(f.Restrictions(), denies), strings.Contains(c.mcp, name))
			}
			assert.Equal(t, f.Spec().MCP, c.mcp != "")
			assert.Equal(t, f.plan.needsLock, c.writes)
		})
	}
}

func TestTranscriptLeavesOutWhatWasInherited(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.parent.Conversation = []json.RawMessage{json.RawMessage(`{"role": "user",` + "\n" + `"content": "the parent's"}`)}
		id := w.foreground("debug")
		path := w.session(id).Spec().Conversation
		inherited, err := os.ReadFile(path)
		w.must(err)
		contains(t, string(inherited), "the parent's")

		own := `{"message":{"role":"user","content":"task"}}
{"message":{"role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"looking"},{"type":"toolCall","name":"read","arguments":{"limit":1,"path":"a.go"}}]}}
{"message":{"role":"toolResult","isError":true,"content":[{"type":"text","text":"no file"}]}}
{"message":{"role":"user","con`
		w.must(os.WriteFile(path, append(inherited, own...), 0o600))
		got, next, err := w.Transcript(id, 0)
		w.must(err)
		if diff := cmp.Diff([]Entry{{"user", "task"}, {"assistant", "looking"}, {"call", "read a.go"}, {"error", "no file"}}, got); diff != "" {
			t.Error(diff)
		}
		w.must(os.WriteFile(path, append(inherited, own+`tent":"more"}}`+"\n"...), 0o600))
		got, _, _ = w.Transcript(id, next)
		assert.Equal(t, slices.Equal(got, []Entry{{"user", "more"}}), true)
	})
}
