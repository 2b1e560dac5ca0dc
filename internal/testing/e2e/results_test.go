//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// withLargeFile serves a project that has 100 issues on one line.
func withLargeFile(home *testbed.Home) {
	var issues []object
	for i := range 100 {
		issues = append(issues, object{"number": i, "title": fmt.Sprint("Issue ", i), "body": strings.Repeat("Some words. ", 100)})
	}
	home.Write("project/issues.json", issues)
	home.Write(policyFile, object{"permission": object{"mcp": "allow"}})
	home.Write(".pi/agent/mcp.json", object{"mcpServers": object{
		"files": object{"command": "mcp-server-filesystem", "args": []string{home.Project}, "directTools": []string{"read_text_file"}},
	}})
	home.Run("mcp", "tools", "--refresh")
}

func readsLargeFile(testbed.Request) testbed.Reply {
	return testbed.Call("files__read_text_file", object{"path": "issues.json"})
}

var resultID = regexp.MustCompile(`"id":"(r\d+)"`)

// lastTitle returns the arguments of ReadResult for the first id that the request has anywhere.
func lastTitle(r testbed.Request) object {
	arguments := object{"jq": ".[99].title"}
	if match := resultID.FindStringSubmatch(strings.Join(r.Texts("tool", "user"), "\n")); match != nil {
		arguments["id"] = match[1]
	}
	return arguments
}

func readsOnThroughCallTool(r testbed.Request) testbed.Reply {
	return testbed.Call("CallTool", object{"name": "ReadResult", "arguments": lastTitle(r)})
}

func readsOnDirectly(r testbed.Request) testbed.Reply {
	return testbed.Call("ReadResult", lastTitle(r))
}

// inTurn gives each reply once, and then ends the run.
func inTurn(replies ...func(testbed.Request) testbed.Reply) func(testbed.Request) testbed.Reply {
	return func(r testbed.Request) testbed.Reply {
		if len(replies) == 0 {
			return testbed.Say("done")
		}
		reply := replies[0](r)
		replies = replies[1:]
		return reply
	}
}

func TestLargeResultIsReadOnAlsoAfterContinue(t *testing.T) {
	u := newGatewayUser(t)
	withLargeFile(u.Home)
	filtered := func(testbed.Request) testbed.Reply {
		return testbed.Call("CallTool", object{"name": "files__read_text_file", "arguments": object{"path": "issues.json"}, "jq": ".[98].title"})
	}
	model := u.Model(inTurn(readsLargeFile, readsOnThroughCallTool, filtered))
	u.Must(u.Pi("-p", "go"))
	u.expect(toolResults(model), "only an overview", "[100 × {", `"Issue 99"`, `"Issue 98"`)
	if !model.Last().Continues(model.Requests()[0]) || strings.Contains(model.Requests()[0].Body.Raw, "ReadResult") {
		t.Error("ReadResult changed the start of a request")
	}
	note := model.Last().Texts("tool")[0]

	model = u.Model(inTurn(readsOnThroughCallTool))
	u.Must(u.Pi("--continue", "-p", "again"))
	u.expect(model.Last().Texts("tool")[3], `"Issue 99"`)

	sessions, _ := filepath.Glob(u.Path(".pi/agent/sessions/*/*.jsonl"))
	model = u.Model(inTurn(readsOnThroughCallTool))
	u.Must(u.Pi("--fork", sessions[0], "-p", "in a fork"))
	u.expect(model.Last().Texts("tool")[4], `"Issue 99"`)

	model = u.Model(inTurn(readsOnThroughCallTool))
	u.Must(u.Pi("-p", note))
	u.expect(toolResults(model), "given no result")
}

func TestResultsGoWithAPiThatKeepsNoSession(t *testing.T) {
	u := newGatewayUser(t)
	withLargeFile(u.Home)
	model := u.Model(inTurn(readsLargeFile, readsOnThroughCallTool))
	u.Must(u.Pi("--no-session", "-p", "go"))
	u.expect(toolResults(model), `"Issue 99"`)
	if left, _ := filepath.Glob(u.Path(".pi/agent/extension-settings/results/*")); len(left) > 0 {
		t.Errorf("%s is left", left)
	}
}

func TestReadResultIsDeclaredToAModelWithoutCallTool(t *testing.T) {
	u := newGatewayUser(t)
	withLargeFile(u.Home)
	model := u.Model(inTurn(readsLargeFile, readsOnDirectly))
	u.Must(u.Pi("--exclude-tools", "CallTool", "-p", "go"))
	u.expectOffered(model.Requests()[0], map[string]bool{"ReadResult": false})
	u.expect(toolResults(model), `ReadResult({"id"`, `"Issue 99"`)

	model = u.Model(inTurn(readsOnDirectly))
	u.Must(u.Pi("--exclude-tools", "CallTool", "--continue", "-p", "again"))
	u.expect(model.Last().Texts("tool")[2], `"Issue 99"`)
}

func TestModelThatCannotReadOnGetsNoOverview(t *testing.T) {
	u := newGatewayUser(t)
	withLargeFile(u.Home)
	model := u.Model(inTurn(readsLargeFile))
	u.Must(u.Pi("--tools", "files__read_text_file", "-p", "go"))
	u.expect(toolResults(model), "Issue 30", "[Cut to ")
	if strings.Contains(toolResults(model), "ReadResult") {
		t.Error("the note names a tool that the model lacks")
	}
}

func TestSubagentWithOnlyADirectToolReadsItsResult(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("reader", "read", nil))), inTurn(readsLargeFile, readsOnDirectly))
	withLargeFile(f.Home)
	f.Write(".pi/agent/agents/reader.md", "---\ntools: mcp__files__read_text_file\nrun_in_background: false\n---\n")
	f.Must(f.Pi("--print", "go"))
	requests := f.requests(true)
	if slices.Contains(requests[0].Tools(), "ReadResult") {
		t.Error("the child's first request has ReadResult")
	}
	f.expect(heard(requests[2]), `"Issue 99"`)
}

func TestSubagentCannotReadItsParentsResult(t *testing.T) {
	passesOnTheID := func(r testbed.Request) testbed.Reply {
		return delegates(delegation("reader", resultID.FindString(r.Texts("tool")[0]), nil))(r)
	}
	f := newFamily(t, inTurn(readsLargeFile, passesOnTheID), inTurn(readsOnThroughCallTool))
	withLargeFile(f.Home)
	f.Write(".pi/agent/agents/reader.md", "---\nrun_in_background: false\n---\n")
	f.Must(f.Pi("--print", "go"))
	f.expect(heard(f.requests(true)[1]), `given no result with the id "r`)
}

func TestSubagentReadsAResultInTheConversationThatItInherits(t *testing.T) {
	f := newFamily(t, inTurn(readsLargeFile, delegates(delegation("reader", "read on", nil))), inTurn(readsOnThroughCallTool))
	withLargeFile(f.Home)
	f.Write(".pi/agent/agents/reader.md", "---\ninherit_context: true\nrun_in_background: false\n---\n")
	f.Must(f.Pi("--print", "go"))
	f.expect(heard(f.requests(true)[1]), `"Issue 99"`)
}
