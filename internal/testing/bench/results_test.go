//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// fileServer has the one tool list({file}), which returns a file's text.
const fileServer = `
import { readFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
const server = new McpServer({ name: "api", version: "1" });
server.registerTool("list", { inputSchema: { file: z.string() } }, ({ file }) => ({
	content: [{ type: "text", text: readFileSync(file, "utf8") }],
}));
await server.connect(new StdioServerTransport());
`

// A largeResult is a list, and five fields that a model wants of each item.
type largeResult struct {
	name, wrapper, item string
	count               int
	list                string // the path to the list
	fields              string // NAME=PATH, with spaces between them
}

func largeResults() []largeResult {
	return []largeResult{
		{"30 issues", "%s", githubIssue, 30, "", "number=number title=title state=state user=user.login updated=updated_at"},
		{"30 pull requests", "%s", githubPull, 30, "", "number=number title=title draft=draft user=user.login branch=head.ref"},
		{"30 commits", "%s", githubCommit, 30, "", "sha=sha message=commit.message author=author.login date=commit.author.date comments=commit.comment_count"},
		{
			"40 Kubernetes pods", `{"apiVersion":"v1","kind":"List","items":%s}`, kubernetesPod, 40, ".items",
			"name=metadata.name node=spec.nodeName phase=status.phase ip=status.podIP created=metadata.creationTimestamp",
		},
		{
			"30 Jira issues", `{"startAt":0,"total":30,"issues":%s}`, jiraIssue, 30, ".issues",
			"key=key summary=fields.summary status=fields.status.name assignee=fields.assignee.displayName updated=fields.updated",
		},
	}
}

func (r largeResult) text(b *testing.B, indented bool) string {
	b.Helper()
	var text bytes.Buffer
	source := []byte(newInventor().list(r.wrapper, r.item, r.count))
	if indented {
		check(b, json.Indent(&text, source, "", "  "))
	} else {
		check(b, json.Compact(&text, source))
	}
	return text.String()
}

// selection writes the five fields as an object, in jq for the item "" and in JavaScript for a variable.
func (r largeResult) selection(item string) string {
	return "{" + strings.NewReplacer("=", ":"+item+".", " ", ",").Replace(r.fields) + "}"
}

func (r largeResult) filter() string {
	return strings.TrimPrefix(r.list+" | map("+r.selection("")+")", " | ")
}

// A turn makes the model's next call from the result of its last.
type turn func(result string) testbed.Reply

// converse returns what each call with its result adds to the request, and the results.
func converse(b *testing.B, home *testbed.Home, args []string, turns ...turn) (tokens []int, results []string) {
	b.Helper()
	model := home.Model(func(r testbed.Request) testbed.Reply {
		heard := append([]string{""}, r.Texts("tool")...)
		if len(heard) > len(turns) {
			return testbed.Say("done")
		}
		return turns[len(heard)-1](heard[len(heard)-1])
	})
	home.Must(home.Pi(append(args, "-p", "go")...))

	// Texts are counted as the model reads them. In a request's JSON, every quote would have a backslash.
	results = model.Last().Texts("tool")
	var texts []string
	for i, arguments := range model.Last().Body.Get(`messages.#(role=="assistant")#.tool_calls.0.function.arguments`).Array() {
		texts = append(texts, arguments.Str+"\n"+results[i])
	}
	return countTexts(b, texts), results
}

// waitForTool holds the first prompt back until Pi's own MCP has connected.
const waitForTool = `export default (pi) => pi.on("input", async () => {
	while (!pi.getAllTools().some(({ name }) => name === "mcp__api__list")) await new Promise((resolve) => setTimeout(resolve, 50));
});`

func homesWithFileServer(b *testing.B) (ours, theirs *testbed.Home) {
	b.Helper()
	ours = testbed.NewHome(b).WithNode()
	server := ours.Script(fileServer)
	ours.Write(".pi/agent/mcp.json", object{"mcpServers": object{"api": object{"command": server.Args[0], "args": server.Args[1:], "directTools": true}}})
	ours.Run("install", "--only", "gateway,permissions")
	ours.Run("mcp", "allow", "api:list")
	ours.Run("mcp", "tools", "--refresh")

	theirs = testbed.NewHome(b).WithNode()
	theirs.Write(".pi/agent/mcp.json", object{"mcpServers": object{"api": object{"command": server.Args[0], "args": server.Args[1:], "exposure": "direct"}}})
	theirs.Write(".pi/agent/extensions/wait.ts", waitForTool)
	return ours, theirs
}

func needJQ(b *testing.B) string {
	b.Helper()
	program, err := exec.LookPath("jq")
	if err != nil {
		b.Skip("the peer needs the program jq")
	}
	return program
}

var (
	resultID  = regexp.MustCompile(`"id":"(r\d+)"`)
	savedFile = regexp.MustCompile(`/\S+\.txt`)
)

func BenchmarkResultTokens(b *testing.B) {
	needJQ(b)
	ours, theirs := homesWithFileServer(b)
	for _, r := range largeResults() {
		for _, layout := range []string{"indented", "on one line"} {
			file := object{"file": ours.Write("result.json", r.text(b, layout == "indented"))}
			our, ourResults := converse(b, ours, []string{"--exclude-tools", "bash"},
				func(string) testbed.Reply { return testbed.Call("api__list", file) },
				func(note string) testbed.Reply {
					id := resultID.FindStringSubmatch(note)[1]
					return testbed.Call("CallTool", object{"name": "ReadResult", "arguments": object{"id": id, "jq": r.filter()}})
				},
				func(string) testbed.Reply {
					return testbed.Call("CallTool", object{"name": "api__list", "arguments": file, "jq": r.filter()})
				})
			their, theirResults := converse(b, theirs, []string{"--tools", "bash,codemode,mcp__api__list"},
				func(string) testbed.Reply { return testbed.Call("mcp__api__list", file) },
				func(note string) testbed.Reply {
					return testbed.Call("bash", object{"command": fmt.Sprintf("jq -c '%s' %s", r.filter(), savedFile.FindString(note))})
				},
				func(string) testbed.Reply {
					const script = `return JSON.parse((await tools.mcp__api__list({file:%q})).content[0].text)%s.map(i=>(%s))`
					return testbed.Call("codemode", object{"code": fmt.Sprintf(script, file["file"], r.list, r.selection("i"))})
				})
			r.checkAnswers(b, ourResults[1], ourResults[2], theirResults[1], theirResults[2])
			described := strings.Contains(ourResults[0], fmt.Sprintf("[%d × {", r.count))
			for name := range gjson.Parse(newInventor().fill(r.item, 0)).Map() {
				described = described && strings.Contains(ourResults[0], name)
			}

			work := r.name + ", " + layout
			recordFewer("The first look at "+work, our[0], their[0], 3, described)
			recordFewer("Five fields of "+work, our[0]+our[1], their[0]+their[1], 2, true)
			ratio := float64(our[2]) / float64(their[2])
			record("The same, with the shape known", fmt.Sprint(our[2]), "Pi's codemode", fmt.Sprint(their[2]), fmt.Sprintf("%.2fx", ratio), "1.05x", ratio <= 1.05)
		}
	}
	b.ReportMetric(0, "ns/op")
}

// checkAnswers makes sure that each answer has the last of the five fields for every item.
func (r largeResult) checkAnswers(b *testing.B, answers ...string) {
	b.Helper()
	field, _, _ := strings.Cut(strings.Fields(r.fields)[4], "=")
	for _, answer := range answers {
		if strings.Count(answer, `"`+field+`":`) != r.count || strings.Contains(answer, "null") {
			b.Fatalf("%s: the answer is %.1000s", r.name, answer)
		}
	}
}

func recordFewer(work string, ours, theirs int, times float64, complete bool) {
	ratio := float64(theirs) / float64(ours)
	record(work, fmt.Sprint(ours), "Pi's own MCP", fmt.Sprint(theirs), fmt.Sprintf("%.1fx fewer", ratio), fmt.Sprintf("%gx fewer", times), complete && ratio >= times)
}

// filteringClient has "mcp serve" keep a file's text, and then filters it.
const filteringClient = `
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
const [command, file, jq] = process.argv.slice(2);
const client = new Client({ name: "bench", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp", "serve"], env: process.env }));
const first = await client.callTool({ name: "api__list", arguments: { file } });
const [, id] = first.content[0].text.match(/"id":"(r\d+)"/);
const work = async () => {
	const { content } = await client.callTool({ name: "ReadResult", arguments: { id, jq } });
	if (!content[0].text.startsWith('[{"number":')) throw new Error(content[0].text.slice(0, 500));
};`

func BenchmarkReadResult(b *testing.B) {
	program := needJQ(b)
	home, _ := homesWithFileServer(b)
	issues := largeResults()[0]
	issues.count = 1_000_000 * issues.count / len(issues.text(b, false))
	file := home.Write("result.json", issues.text(b, false))
	const filter = "map({number, state})"
	compare(b, row{
		work: "`ReadResult` with a filter, on 1 MB", peerName: "the `jq` program", target: within(2),
		ours: inNode(b, home, 1, filteringClient, testbed.Binary(b), file, filter),
		peer: timed(1, func() { home.Must(home.Command(program, "-c", filter, file)) }),
	})
}
