//go:build bench && linux

package bench

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const (
	toolsOfAServer = 100
	rulesOfAServer = 200
	searchLimit    = 16 * time.Millisecond
)

// homeWithServers has so many servers, all cached, with their tools direct, and
// for each its rules, its counts of calls, an agent and a twin that is denied.
func homeWithServers(b *testing.B, count int) *testbed.Home {
	b.Helper()
	home := testbed.NewHome(b)
	servers, counts, rules := object{}, object{}, []string{`"*":"allow"`}
	for s := range count {
		name, tools := fmt.Sprint("server", s), object{}
		servers[name] = object{
			"command": testbed.Build(b, "internal/testing/mcptest/fakemcp"), "args": []string{"-tools=echo", fmt.Sprint("-many=", toolsOfAServer-1)},
			"directTools": true,
		}
		for t := range toolsOfAServer {
			tools[fmt.Sprint("tool_", t)] = object{"calls": t + 1}
		}
		counts[name] = object{"tools": tools}
		servers["denied-"+name] = object{"command": "sh"}
		rules = append(rules, fmt.Sprintf(`"denied-%s":"deny"`, name))
		home.Write(".pi/agent/agents/"+name+".md", "---\npermission:\n  mcp:\n    "+name+": ask\n---\n")
		for r := range rulesOfAServer / 4 {
			for _, pattern := range []string{`"%s:drop_%d":"deny"`, `"%s:purge_%d_*":"deny"`, `"%s:*_%d_all":"ask"`, `"%s_send_%d_*":"ask"`} {
				rules = append(rules, fmt.Sprintf(pattern, name, r))
			}
		}
	}
	home.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
	home.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission":{"mcp":{`+strings.Join(rules, ",\n")+`}}}`)
	home.Write("project/.pi/mcp-tool-stats.json", object{"version": 1, "servers": counts})
	home.Run("install")
	home.Run("mcp", "tools", "--refresh")
	return home
}

// commandCPU samples the processor time of a command that must print want.
func commandCPU(b *testing.B, home *testbed.Home, line, want string) sampler {
	return func() time.Duration {
		cmd := home.Product(strings.Fields(line)...)
		// doctor exits with 1 for the rules that match no tool.
		if result := home.Try(cmd); result.Status > 1 || !strings.Contains(result.Stdout, want) {
			b.Fatalf("%s printed %.500q", line, result.Stdout+result.Stderr)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
}

// A served is a running "mcp serve".
type served struct {
	b    *testing.B
	conn *jsonrpc.Conn
	pid  int
	stop func()
}

func startServing(b *testing.B, home *testbed.Home) served {
	b.Helper()
	cmd := home.Product("mcp", "serve")
	stdin, err := cmd.StdinPipe()
	check(b, err)
	stdout, err := cmd.StdoutPipe()
	check(b, err)
	check(b, cmd.Start())
	s := served{b, jsonrpc.New(stdout, stdin, jsonrpc.Options{}), cmd.Process.Pid, func() {
		check(b, stdin.Close())
		check(b, cmd.Wait())
	}}
	go func() { _ = s.conn.Run(b.Context()) }() // A call fails if it does.
	s.expect("initialize", `{"capabilities":{}}`, "serverInfo")
	return s
}

func (s served) expect(method, params, want string) {
	if result, err := s.conn.Call(s.b.Context(), method, []byte(params)); err != nil || !strings.Contains(string(result), want) {
		s.b.Errorf("%s answered %.500s, %v", method, result, err)
	}
}

func (s served) list() { s.expect("tools/list", `{}`, "server4__echo") }

func (s served) search() {
	s.expect("tools/call", `{"name":"ToolSearch","arguments":{"query":"the echo tool"}}`, "__echo")
}

func (s served) callAtOnce(count int) func() {
	return func() {
		var calls sync.WaitGroup
		for range count {
			calls.Go(func() { s.expect("tools/call", `{"name":"server4__echo","arguments":{"text":"hello"}}`, "hello") })
		}
		calls.Wait()
	}
}

// cpu samples the processor time that the gateway spends on work.
func (s served) cpu(runs int, work func()) sampler {
	used := func() time.Duration {
		var spent unix.Timespec
		check(s.b, unix.ClockGettime(int32(^s.pid<<3|2), &spent)) // the clock that clock_getcpuclockid names
		return time.Duration(spent.Nano())
	}
	return func() time.Duration {
		before := used()
		for range runs {
			work()
		}
		return (used() - before) / time.Duration(runs)
	}
}

// BenchmarkMCPGrowth sets 50 servers, 5,000 tools and 10,000 rules beside a tenth of each.
func BenchmarkMCPGrowth(b *testing.B) {
	usual, large := homeWithServers(b, 5), homeWithServers(b, 50)
	grows := func(work string, ours, tenth sampler) {
		compare(b, row{
			work: work + ", 5,000 tools and 10,000 rules, CPU", peerName: "a tenth of each", target: within(10),
			ours: ours, peer: tenth, samples: 7,
		})
	}
	for _, command := range [][3]string{
		{"mcp list", "", "server4"},
		{"mcp tools", "", "server4__echo"},
		{"mcp search", "echo", "__echo"},
		{"mcp call", `server4:echo {"text":"hello"}`, "hello"},
		{"mcp check", "server4:echo", "allow"},
		{"mcp rules", "", "server4:drop_1"},
		{"mcp allow", "server4:echo", "Saved"},
		{"mcp stats", "", "server4:tool_99"},
		{"doctor", "", "matches no tool"},
	} {
		line, want := command[0]+" "+command[1], command[2]
		grows("`"+command[0]+"`", commandCPU(b, large, line, want), commandCPU(b, usual, line, want))
	}

	few, many := startServing(b, usual), startServing(b, large)
	defer few.stop()
	defer many.stop()
	grows("`tools/list`", many.cpu(3, many.list), few.cpu(3, few.list))
	compare(b, row{
		work: "64 parallel calls, CPU", peerName: "6 calls", target: within(10.7),
		ours: many.cpu(10, many.callAtOnce(64)), peer: many.cpu(10, many.callAtOnce(6)),
	})
}

func BenchmarkToolSearch(b *testing.B) {
	home := homeWithServers(b, 50)
	var first, later []time.Duration
	for range 7 {
		s := startServing(b, home)
		s.list()
		first, later = append(first, timed(1, s.search)()), append(later, timed(5, s.search)())
		s.stop()
	}
	for i, took := range []time.Duration{median(first), median(later)} {
		work := []string{"A session's first", "A later"}[i] + " `ToolSearch`, 5,000 tools"
		record(work, short(took), "", "", "", "under "+short(searchLimit), took < searchLimit)
	}
	b.ReportMetric(0, "ns/op")
}
