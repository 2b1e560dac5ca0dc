//go:build stress && linux

package stress

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// memoryCap is the most that "mcp serve" may map, in MiB.
const memoryCap = 512

// A served is a running "mcp serve" that allows every call.
type served struct {
	t      *testing.T
	home   *testbed.Home
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stderr strings.Builder
	conn   *jsonrpc.Conn
}

func fakeServer(t *testing.T, flags ...string) object {
	return object{"command": testbed.Build(t, "internal/testing/mcptest/fakemcp"), "args": append([]string{"-page=0"}, flags...)}
}

func serve(t *testing.T, servers object) *served {
	s := &served{t: t, home: testbed.NewHome(t)}
	s.home.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
	for name := range servers {
		s.home.Run("mcp", "allow", name+":*")
	}
	s.cmd = s.home.Command("sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$0" mcp serve`, memoryCap<<10), testbed.Binary(t))
	s.cmd.Stderr = &s.stderr
	s.stdin, _ = s.cmd.StdinPipe()
	stdout, _ := s.cmd.StdoutPipe()
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	s.conn = jsonrpc.New(stdout, s.stdin, jsonrpc.Options{})
	go func() { _ = s.conn.Run(t.Context()) }()
	if _, err := s.conn.Call(t.Context(), "initialize", []byte(`{"protocolVersion":"2025-11-25","capabilities":{}}`)); err != nil {
		t.Fatal(err)
	}
	return s
}

// call returns the text of a result, or of whatever went wrong.
func (s *served) call(ctx context.Context, tool, arguments string) string {
	result, err := s.conn.Call(ctx, "tools/call", []byte(`{"name":"`+tool+`","arguments":`+arguments+`}`))
	if err != nil {
		return err.Error()
	}
	return gjson.GetBytes(result, "content.0.text").Str
}

func (s *served) expect(tool, arguments, want string) {
	s.t.Helper()
	if got := s.call(s.t.Context(), tool, arguments); !strings.Contains(got, want) {
		s.t.Errorf("%s %.80s = %.300q, want %q", tool, arguments, got, want)
	}
}

func (s *served) echo(server string, n int) {
	s.expect(server+"__echo", fmt.Sprintf(`{"text":"<%d>"}`, n), fmt.Sprintf("<%d>", n))
}

// repeat runs f for each number below count, 64 at a time, until the test fails.
func (s *served) repeat(count int, f func(n int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range 64 {
		workers.Go(func() {
			for n := int(next.Add(1)); n <= count && !s.t.Failed(); n = int(next.Add(1)) {
				f(n)
			}
		})
	}
	workers.Wait()
}

// memory returns a figure of /proc/PID/status in MiB.
func (s *served) memory(field string) int {
	status := s.home.Read(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	match := regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(status)
	if match == nil {
		_ = s.cmd.Wait()
		s.t.Fatalf("the gateway has died: %.500s", &s.stderr)
	}
	kib, _ := strconv.Atoi(match[1])
	return kib >> 10
}

// holdings counts the gateway's open files, and its children, zombies included.
func (s *served) holdings() (files, children int) {
	root := fmt.Sprint("/proc/", s.cmd.Process.Pid)
	descriptors, _ := os.ReadDir(root + "/fd")
	threads, _ := os.ReadDir(root + "/task")
	for _, thread := range threads {
		children += len(strings.Fields(s.home.Read(root + "/task/" + thread.Name() + "/children")))
	}
	return len(descriptors), children
}

// leakCheck returns a function that ends the gateway, and fails the test if it
// then holds more than it does now.
func (s *served) leakCheck(spareFiles, goroutines int) func() {
	files, children := s.holdings()
	return func() {
		s.t.Helper()
		testbed.Eventually(s.t, "files and children to be given back", func() bool {
			f, c := s.holdings()
			return f <= files+spareFiles && c <= children
		})
		s.t.Logf("peak memory %d MiB", s.memory("VmHWM"))
		_ = s.cmd.Process.Signal(syscall.SIGQUIT) // at which Go lists its goroutines and dies
		_ = s.cmd.Wait()
		n := len(regexp.MustCompile(`(?m)^created by (github|net)`).FindAllString(s.stderr.String(), -1))
		if s.t.Logf("%d goroutines", n); n == 0 || n > goroutines {
			s.t.Errorf("%d goroutines:\n%.20000s", n, &s.stderr)
		}
		s.home.AwaitNoProcesses("")
	}
}
