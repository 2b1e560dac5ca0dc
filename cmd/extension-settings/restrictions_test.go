//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// A restrictionKind is one way to keep a tool from running unasked.
type restrictionKind struct {
	name string
	// write puts the restriction into the user's files. It gets the pattern as a JSON string.
	write func(home *testbed.Home, entry object, pattern string)
	// file is where mcp check must say that it is written.
	file string
	// qualified says that the list also has Pi's own tools, so that a pattern must name the server.
	qualified bool
	// shellArgs and piArgs are what a command, or Pi, needs for the restriction to count.
	shellArgs []string
	piArgs    func(pattern string) []string
}

func inEntry(key string) func(*testbed.Home, object, string) {
	return func(_ *testbed.Home, entry object, pattern string) { entry[key] = []string{pattern} }
}

func inPolicy(conditions, action string) func(*testbed.Home, object, string) {
	return func(home *testbed.Home, _ object, pattern string) {
		home.Write(policyFile, `{"permission":{"mcp":{"*":"allow",`+rawjson.Quote(pattern+conditions)+`:"`+action+`"}}}`)
	}
}

func inAgent(format string) func(*testbed.Home, object, string) {
	return func(home *testbed.Home, _ object, pattern string) {
		home.Write(".pi/agent/agents/scout.md", "---\ndescription: x\n"+strings.ReplaceAll(format, "PATTERN", rawjson.Quote(pattern))+"\n---\nLook.")
	}
}

var asScout = []string{"--agent", "scout"}

var restrictionKinds = []restrictionKind{
	{name: "deny", write: inPolicy("", "deny"), file: "config.json"},
	{name: "ask", write: inPolicy("", "ask"), file: "config.json"},
	{name: "limit", write: inPolicy("(text!=fine)", "deny"), file: "config.json"},
	{name: "excludeTools", write: inEntry("excludeTools"), file: "mcp.json"},
	{name: "approveTools", write: inEntry("approveTools"), file: "mcp.json"},
	{name: "includeTools", write: func(_ *testbed.Home, entry object, _ string) { entry["includeTools"] = []string{bystander} }, file: "mcp.json"},
	{name: "import", file: "mcp-adapter.json", write: func(home *testbed.Home, _ object, pattern string) {
		home.Write(".pi/agent/mcp-adapter.json", object{"mcpServers": object{"my-db": object{"excludeTools": []string{pattern}}}})
	}},
	{name: "disallowedTools", write: inAgent("disallowedTools: [PATTERN]"), file: "scout.md", shellArgs: asScout},
	{name: "tools", write: inAgent("tools: [read, my-db:" + bystander + "]"), file: "scout.md", shellArgs: asScout},
	{
		name: "--exclude-tools", write: func(*testbed.Home, object, string) {}, qualified: true,
		piArgs: func(pattern string) []string { return []string{"--exclude-tools", pattern} },
	},
}

// bystander is a tool that no generated pattern is about.
const bystander = "0"

// patternFor returns some spelling of a tool of my-db, with wildcards in place of some of its name.
func patternFor(random *rand.Rand, tool string, qualified bool) string {
	starts := []string{"my-db:", "my-db_", "my_db__", "mcp__my_db__", ""}
	if qualified {
		starts = starts[:len(starts)-1]
	}
	start := starts[random.IntN(len(starts))]
	if strings.Contains(start, "__") {
		tool = names.Sanitize(tool)
	}
	// The last character stays, and no other name has it. So the pattern is about this tool alone.
	from := random.IntN(len(tool))
	to := from + random.IntN(len(tool)-from)
	return start + []string{tool, tool[:from] + "*" + tool[to:], "*" + tool[len(tool)-1:] + "*", "?" + tool[1:]}[random.IntN(4)]
}

// routesOf returns, for each route on which the restriction counts, whether it lets a tool run.
func routesOf(t *testing.T, home *testbed.Home, kind restrictionKind, pattern string) map[string]func(tool string) bool {
	routes := map[string]func(string) bool{}
	arguments := object{"text": "x"}
	if kind.piArgs == nil {
		for _, command := range []string{"check", "call"} {
			routes[command] = func(tool string) bool {
				return tryCommand(home, append([]string{"mcp", command, "my-db:" + tool, `{"text":"x"}`}, kind.shellArgs...)...).Status == statusDone
			}
		}
		served := startClient(t, home.Command(programName, append([]string{"mcp", "serve"}, kind.shellArgs...)...))
		t.Cleanup(served.close)
		routes["serve"] = func(tool string) bool {
			return served.call("tools/call", object{"name": "my-db:" + tool, "arguments": arguments}).Get("structuredContent").Exists()
		}
	}
	if kind.shellArgs != nil {
		return routes
	}
	var piArgs []string
	if kind.piArgs != nil {
		piArgs = kind.piArgs(pattern)
	}
	host := startHost(t, home, piArgs...)
	t.Cleanup(host.close)
	routes["gateway"] = func(tool string) bool {
		return host.call("gateway/call", object{"server": "my-db", "tool": tool, "arguments": arguments}).Get("isError").Raw == "false"
	}
	gate := func(route, tool string) bool {
		call := object{"route": route, "server": "my-db", "tool": tool, "arguments": arguments, "schema": object{"properties": object{"text": object{}}}}
		return host.call("permissions/authorize", call).Raw == "{}"
	}
	routes["Pi's own MCP"] = func(tool string) bool { return gate("piTool", names.Sanitize("mcp__my-db__"+tool)) }
	routes["the adapter"] = func(tool string) bool { return gate("adapter", tool) }
	return routes
}

func TestEveryKindOfRestrictionHoldsOnEveryRoute(t *testing.T) {
	t.Parallel()
	tools := []string{"drop_v2", "admin:wipe3", "drop.table4", "get-sum7", "a/b+9"}
	for seed := range 4 * len(restrictionKinds) {
		random := rand.New(rand.NewPCG(1, uint64(seed)))
		kind := restrictionKinds[seed%len(restrictionKinds)]
		tool := tools[random.IntN(len(tools))]
		pattern := patternFor(random, tool, kind.qualified)
		broken := seed < len(restrictionKinds)
		t.Run(fmt.Sprint(kind.name, " ", pattern, " broken=", broken), func(t *testing.T) {
			home := homeWithServer(t, `{}`)
			home.Write(policyFile, `{"permission":{"mcp":"allow"}}`)
			entry := object{"command": "fakemcp", "args": []string{"-tools", tool + "," + bystander}}
			kind.write(home, entry, pattern)
			file := home.Write(".pi/agent/mcp.json", object{"imports": []string{"pi-mcp-adapter"}, "mcpServers": object{"my-db": entry}})
			if broken {
				home.Write(file, strings.TrimSuffix(home.Read(file), "}\n"))
			}
			for route, runs := range routesOf(t, home, kind, pattern) {
				assert.Equal(t, runs(tool), false, route, tool)
				assert.Equal(t, runs(bystander), !broken, route, bystander)
			}
			if kind.file != "" && !broken {
				explained := tryCommand(home, append([]string{"mcp", "check", "my-db:" + tool}, kind.shellArgs...)...).Stdout
				assert.Equal(t, regexp.MustCompile(`because .*`+kind.file+`:\d+`).MatchString(explained), true, explained)
			}
		})
	}
}

func TestADecisionOnAHintUsesTheRunningServer(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"sh","args":["-c","exec fakemcp -tools \"$(cat version)\""]}`)
	home.Write(policyFile, `{"permission":{"mcp":{"*":"ask","*(read-only)":"allow"}}}`)
	for route, runs := range map[string]func() bool{
		"check": func() bool { return tryCommand(home, "mcp", "check", "s:get").Status == statusDone },
		"call":  func() bool { return tryCommand(home, "mcp", "call", "s:get").Status == statusDone },
		"gateway": func() bool {
			c := startHost(t, home)
			defer c.close()
			return c.call("gateway/call", object{"server": "s", "tool": "get"}).Get("isError").Raw == "false"
		},
	} {
		for _, version := range []string{"get=read-only", "get", "get=read-only"} {
			home.Write("project/version", version)
			assert.Equal(t, runs(), version != "get", route, version)
		}
	}
}

func TestAConditionOnAURIHoldsForTheResourcesOwnTool(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"fakemcp","args":["-resources","private,public"]}`)
	home.Must(home.Command(programName, "mcp", "deny", "s:read_mcp_resource(uri=*private*)"))
	assert.Equal(t, tryCommand(home, "mcp", "call", "s:get_private").Status, statusNo)
	assert.Equal(t, tryCommand(home, "mcp", "call", "s:get_public").Status, statusDone)
}
