//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// tokenCounter reads a list of texts, and prints how many tokens each has.
const tokenCounter = `
import { readFileSync } from "node:fs";
import { getEncoding } from "js-tiktoken";
const encoding = getEncoding("o200k_base");
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((text) => encoding.encode(text).length)));`

// countTokens counts the tools and the messages of each request.
func countTokens(b *testing.B, requests []testbed.Request) []int {
	b.Helper()
	var texts []string
	for _, request := range requests {
		texts = append(texts, request.Body.Get("tools").Raw+request.Body.Get("messages").Raw)
	}
	return countTexts(b, texts)
}

func countTexts(b *testing.B, texts []string) (counts []int) {
	b.Helper()
	list, err := json.Marshal(texts)
	check(b, err)
	home := testbed.NewHome(b)
	counter := home.Script(tokenCounter)
	counter.Stdin = strings.NewReader(string(list))
	check(b, json.Unmarshal([]byte(home.Must(counter)), &counts))
	return counts
}

// homeWithRealServers has five servers with 88 tools, which are listed and never called.
func homeWithRealServers(b *testing.B) *testbed.Home {
	home := testbed.NewHome(b).WithNode()
	servers := map[string]object{
		"everything": {"command": "mcp-server-everything"},
		"filesystem": {"command": "mcp-server-filesystem", "args": []string{home.Project}},
		"memory":     {"command": "mcp-server-memory"},
		"github":     {"command": "mcp-server-github"},
		"playwright": {"command": "playwright-mcp"},
	}
	home.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
	return home
}

// waitForServers holds the first prompt back until Pi's own MCP has connected, as it has by the time a person types.
const waitForServers = `export default (pi) => pi.on("input", async () => {
	const connected = () => new Set(pi.getAllTools().flatMap(({ namespace }) => namespace?.name ?? [])).size;
	while (connected() < 5) await new Promise((resolve) => setTimeout(resolve, 50));
});`

// searches returns the requests of a session in which the model searches for each query in turn.
func searches(home *testbed.Home, tool, parameter string, queries []string) []testbed.Request {
	var replies []testbed.Reply
	for _, query := range queries {
		replies = append(replies, testbed.Call(tool, object{parameter: query}))
	}
	model := home.Model(testbed.Script(replies...))
	home.Must(home.Pi("-p", "go"))
	return model.Requests()
}

// A searchCost is what one program's searches add to the requests of a bare Pi.
type searchCost struct {
	// steps has the first request, and then each search.
	steps []int
	// changes counts the searches that changed the start of the request.
	changes int
}

func costOf(b *testing.B, bare int, requests []testbed.Request) searchCost {
	b.Helper()
	var cost searchCost
	before := bare
	for i, count := range countTokens(b, requests) {
		cost.steps, before = append(cost.steps, count-before), count
		if i > 0 && !requests[i].Continues(requests[i-1]) {
			cost.changes++
		}
	}
	results := requests[len(requests)-1].Texts("tool")
	if len(results) < 2 || !strings.Contains(results[0], "create_issue") || !strings.Contains(results[1], "take_screenshot") {
		b.Fatalf("the searches did not find their tools: %q", results)
	}
	return cost
}

// firstTwo is the first request and the first two searches.
func (c searchCost) firstTwo() (total int, text string) {
	total = c.steps[0] + c.steps[1] + c.steps[2]
	return total, fmt.Sprintf("%d + %d + %d = %d", c.steps[0], c.steps[1], c.steps[2], total)
}

// typicalTwo is the first request and twice the mean of the other searches.
func (c searchCost) typicalTwo() (total int, text string) {
	others, sum := c.steps[3:], 0
	for _, tokens := range others {
		sum += tokens
	}
	mean := sum / len(others)
	return c.steps[0] + 2*mean, fmt.Sprintf("%d + 2 × %d = %d", c.steps[0], mean, c.steps[0]+2*mean)
}

func BenchmarkTokens(b *testing.B) {
	queries := []string{
		"create a github issue", "take a screenshot of the page",
		"rename a file", "remember a fact about a person", "merge a pull request", "fill in a web form", "add two numbers",
		"show the folder structure", "recent commits on a branch", "click the login button", "search code in a repository", "network requests",
	}
	bare := countTokens(b, searches(testbed.NewHome(b), "", "", nil))[0]

	home := homeWithRealServers(b)
	home.Run("install", "--only", "gateway,permissions")
	home.Run("mcp", "tools", "--refresh")
	ours := costOf(b, bare, searches(home, "ToolSearch", "query", queries))

	home = homeWithRealServers(b)
	home.Run("install")
	everyPart := countTokens(b, searches(home, "", "", nil))[0] - bare

	// Pi's default is to search from a script.
	var scripts []string
	for _, query := range queries {
		scripts = append(scripts, fmt.Sprintf("return await api({query: %q})", query))
	}
	home = homeWithRealServers(b)
	home.Write(".pi/agent/extensions/wait.ts", waitForServers)
	own := costOf(b, bare, searches(home, "codemode", "code", scripts))

	home = homeWithRealServers(b)
	home.Write(".pi/agent/settings.json", object{"extensions": []string{"-builtin:mcp"}, "packages": []string{testbed.Module(b, "pi-mcp-adapter")}})
	searches(home, "mcp", "search", queries[:1]) // This fills its cache.
	adapter := costOf(b, bare, searches(home, "mcp", "search", queries))

	const twoSearches, firstRequest = 900, 700
	for i, peer := range []searchCost{own, adapter} {
		name := []string{"Pi's own MCP", "pi-mcp-adapter"}[i]
		for j, measure := range []func(searchCost) (int, string){searchCost.firstTwo, searchCost.typicalTwo} {
			work := []string{"Tokens: five servers, then two searches", "The same, with the mean of ten other searches"}[j]
			total, text := measure(ours)
			peerTotal, peerText := measure(peer)
			record(work, text, name, peerText, fmt.Sprintf("%.1fx fewer", float64(peerTotal)/float64(total)), fmt.Sprint(twoSearches), total <= twoSearches)
		}
		record("Searches that change the start of the request", fmt.Sprintf("%d of %d", ours.changes, len(queries)),
			name, fmt.Sprintf("%d of %d", peer.changes, len(queries)), "", "never", ours.changes == 0)
	}
	record("Tokens in the first request, every part on", fmt.Sprint(everyPart), "Pi's own MCP alone", fmt.Sprint(own.steps[0]),
		"", fmt.Sprint(firstRequest), everyPart <= firstRequest)
	b.ReportMetric(0, "ns/op")
}
