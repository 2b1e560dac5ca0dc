//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// homeWithServer returns a home whose one server, "s", may be called.
func homeWithServer(t *testing.T, entry string) *testbed.Home {
	home := testbed.NewHome(t)
	home.Env = append(home.Env, "GORACE="+os.Getenv("GORACE"))
	home.Write(".pi/agent/mcp.json", `{"mcpServers":{"s":`+entry+`}}`)
	home.Must(home.Command(programName, "mcp", "allow", "s:*"))
	return home
}

func TestAStubbornServerBehindAShellEndsHoweverTheGatewayDoes(t *testing.T) {
	for name, way := range map[string]struct {
		script string
		signal syscall.Signal // or else the input ends
	}{
		"end of input":  {"exec extension-settings mcp serve", 0},
		"terminated":    {"exec extension-settings mcp serve", syscall.SIGTERM},
		"killed":        {"exec extension-settings mcp serve", syscall.SIGKILL},
		"parent killed": {"extension-settings mcp serve; :", syscall.SIGKILL},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := homeWithServer(t, `{"command":"sh","args":["-c","fakemcp -stubborn -log log; :"],"lifecycle":"eager"}`)
			gateway := home.Command("sh", "-c", way.script)
			stdin, _ := gateway.StdinPipe()
			if err := gateway.Start(); err != nil {
				t.Fatal(err)
			}
			testbed.Eventually(t, "the server to start", func() bool { return strings.Contains(home.Read("project/log"), "initialize") })
			if way.signal == 0 {
				stdin.Close()
			} else if err := gateway.Process.Signal(way.signal); err != nil {
				t.Fatal(err)
			}
			home.AwaitNoProcesses("")
			_ = gateway.Wait()
		})
	}
}

func TestSigningInWithNoBrowserAndStayingSoAcrossProcesses(t *testing.T) {
	t.Parallel()
	log := t.TempDir() + "/log"
	remote := mcptest.Listen("-oauth", "-log", log)
	defer remote.Close()
	home := homeWithServer(t, `{"url":"`+remote.URL+`"}`)
	signInByPasting(t, home)

	const rounds = 3
	for range rounds {
		remote.ExpireTokens()
		var processes sync.WaitGroup
		for range 4 {
			processes.Go(func() {
				if got := home.Try(home.Command(programName, "mcp", "call", "s:echo", `{"text":"hi"}`)); got.Stdout != "hi\n" {
					t.Errorf("%+v", got)
				}
			})
		}
		processes.Wait()
	}
	if got := mcptest.Events(log, "token refresh_token"); len(got) != rounds {
		t.Errorf("%d refreshes in %d rounds", len(got), rounds)
	}
}

func signInByPasting(t *testing.T, home *testbed.Home) {
	login := home.Command(programName, "mcp", "login", "s", "--no-browser")
	stdin, _ := login.StdinPipe()
	stderr, _ := login.StderrPipe()
	if err := login.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if page := lines.Text(); strings.HasPrefix(page, "http://127.0.0.1:") {
			back, _ := mcptest.Approve(page)
			fmt.Fprintln(stdin, back)
		}
	}
	if err := login.Wait(); err != nil {
		t.Fatal(err)
	}
}
