package runner

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLaunchesThatCannotRunStartNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.must(w.options.Dirs.Global("agents/pinned.md").Write("---\nmodel: none/missing\n---\n"))
		for want, request := range map[string]Request{
			`"none/missing"`:       {Agent: "pinned", Prompt: "x"},
			`"p/claude"`:           {Agent: "explore", Prompt: "x", Model: "p/claude"},
			`no agent "nobody"`:    {Agent: "nobody", Prompt: "x"},
			"prompt is empty":      {Agent: "explore", Prompt: " "},
			"not a thinking level": {Agent: "explore", Prompt: "x", Thinking: "hard"},
			"negative":             {Agent: "explore", Prompt: "x", MaxTurns: new(-1)},
			`no subagent "../x"`:   {Resume: "../x", Prompt: "x"},
		} {
			_, err := w.Launch(t.Context(), request)
			contains(t, err, want)
		}
		equal(t, len(w.fakes)+len(w.List())+w.foldersKept(), 0)
	})
}

func TestUntrustedProjectChangesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.must(w.options.Dirs.Local("agents/explore.md").Write("---\ntools: bash\nmodel: p/claude-opus-5\n---\n"))
		id := w.foreground("explore")
		equal(t, w.pi(id).model+" "+w.pi(id).flag("--tools"), "claude-haiku-5 read,grep,find,ls,ask_parent,mcp__")
		equal(t, slices.Contains(w.pi(id).args, "--no-approve") && !slices.Contains(w.pi(id).args, "--approve"), true)
		contains(t, w.collect(id).Report(), "explore.md: ignored")
	})
}

func TestTools(t *testing.T) {
	const never = " --exclude-tools subagent,get_subagent_result,steer_subagent"
	for _, c := range []struct {
		written []string
		parent  Parent
		want    string
		writes  bool
	}{
		{written: []string{}, want: "--tools ask_parent" + never + " --no-mcp"},
		{written: []string{"read", "bash"}, parent: Parent{Flags: Flags{ExcludeTools: []string{"bash"}}}, want: "--tools read,bash,ask_parent" + never + ",bash --no-mcp", writes: true},
		{written: []string{"db__read"}, parent: Parent{ReadOnlyTools: []string{"db__read"}}, want: "--tools db__read,ask_parent" + never + ""},
		{written: []string{"mcp__db__*"}, want: "--tools mcp__db__*,ask_parent" + never, writes: true},
		{written: []string{"ToolSearch"}, want: "--tools ToolSearch,ask_parent,*__*" + never, writes: true},
		{want: never[1:], writes: true},
		{parent: Parent{ActiveTools: []string{"read", "subagent"}, Flags: Flags{Tools: []string{"read", "subagent"}}}, want: "--tools read,subagent,ask_parent" + never},
		{parent: Parent{ActiveTools: []string{"edit"}, Flags: Flags{Tools: []string{"-bash"}, NoMCP: true}}, want: never[1:] + " --no-mcp", writes: true},
	} {
		var p plan
		p.giveTools(c.written, c.parent)
		equal(t, strings.Join(p.command, " "), c.want)
		equal(t, p.writes, c.writes)
	}
}

func TestChildIsStartedAsItsParentWas(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for script, first := range map[string]string{"/lib/cli.js": "/lib/cli.js", "/$bunfs/root/pi": "--mode", "B:/~BUN/root/pi.exe": "--mode"} {
			w.parent.Command = []string{"runtime", script}
			equal(t, w.pi(w.background("explore")).args[0], first)
		}
	})
}

func TestPromptStaysText(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		equal(t, w.pi(w.launch(Request{Agent: "explore", Prompt: "/mcp logout"})).prompt, " /mcp logout")
	})
}

func TestTranscriptLeavesOutWhatWasInherited(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.parent.Conversation = []json.RawMessage{json.RawMessage(`{"role": "user",` + "\n" + `"content": "the parent's"}`)}
		id := w.foreground("debug")
		path := w.pi(id).flag("--session")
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
		if diff := cmp.Diff([]Passage{{"told", "task"}, {"said", "looking"}, {"call", "read a.go"}, {"error", "no file"}}, got); diff != "" {
			t.Error(diff)
		}
		w.must(os.WriteFile(path, append(inherited, own+`tent":"more"}}`+"\n"...), 0o600))
		got, _, _ = w.Transcript(id, next)
		equal(t, slices.Equal(got, []Passage{{"told", "more"}}), true)
	})
}
