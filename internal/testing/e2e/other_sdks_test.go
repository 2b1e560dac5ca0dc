//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// startListening starts a server that prints its URL, and returns that.
func (u gatewayUser) startListening(cmd *exec.Cmd) (url string) {
	u.t.Helper()
	cmd.Stderr = u.t.Output()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	if _, err := fmt.Fscanln(stdout, &url); err != nil {
		u.t.Fatalf("%s printed no URL: %v", cmd, err)
	}
	return url
}

// signIn runs a login command, and approves the page that it prints by pasting.
func (u gatewayUser) signIn(login *exec.Cmd) {
	u.t.Helper()
	paste, _ := login.StdinPipe()
	output, _ := login.StdoutPipe()
	login.Stderr = login.Stdout
	if err := login.Start(); err != nil {
		u.t.Fatal(err)
	}
	var printed strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &printed)); lines.Scan(); {
		if page := regexp.MustCompile(`http://\S+code_challenge\S+`).FindString(lines.Text()); page != "" {
			back, _ := mcptest.Approve(page)
			if strings.HasPrefix(back, "http://") {
				_, _ = mcptest.Approve(back)
			} else {
				fmt.Fprintln(paste, back)
				_ = paste.Close()
			}
		}
	}
	if err := login.Wait(); err != nil {
		u.t.Fatalf("%s: %v\n%s", login, err, &printed)
	}
}

// expectGreetings calls each server's direct tool "greet" from the shell,
// through mcp serve with the official Go client, and in Pi.
func (u gatewayUser) expectGreetings(servers ...string) {
	u.t.Helper()
	u.Run("mcp", "tools", "--refresh")
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	served, err := client.Connect(u.t.Context(), &mcp.CommandTransport{Command: u.Product("mcp", "serve")}, nil)
	if err != nil {
		u.t.Fatal(err)
	}
	defer served.Close()
	var calls []testbed.Reply
	for _, server := range servers {
		arguments := object{"name": server}
		u.expect(u.Run("mcp", "call", server+":greet", `{"name":"`+server+`"}`), "Hello, "+server)
		result, err := served.CallTool(u.t.Context(), &mcp.CallToolParams{Name: server + "__greet", Arguments: arguments})
		if err != nil {
			u.t.Fatal(err)
		}
		u.expect(result.Content[0].(*mcp.TextContent).Text, "Hello, "+server)
		calls = append(calls, testbed.Call(server+"__greet", arguments))
	}
	model := u.Model(testbed.Script(calls...))
	u.Must(u.Pi("-p", "greet"))
	for _, server := range servers {
		u.expect(toolResults(model), "Hello, "+server)
	}
}

const pastedRedirect = "https://app.test/back" // a name, never fetched

func (u gatewayUser) startFastMCP() string {
	u.t.Helper()
	script, _ := filepath.Abs("testdata/fastmcp_server.py")
	return u.startListening(u.Command(testbed.FastMCP(u.t), script, pastedRedirect))
}

func TestFastMCPWithItsSignIn(t *testing.T) {
	u := newGatewayUser(t)
	url := u.startFastMCP()
	servers := object{"registered": object{"url": url, "directTools": true}}
	for _, method := range []string{"basic", "post"} {
		client := object{"clientId": "client_secret_" + method, "clientSecret": "the-secret", "callbackUrl": pastedRedirect}
		servers[method] = object{"url": url, "directTools": true, "oauth": client}
	}
	u.serve(servers)
	u.expect(u.Try(u.Product("mcp", "tools", "registered")).Stderr, "needs sign-in")
	for name := range servers {
		u.signIn(u.Product("mcp", "login", name, "--no-browser"))
	}
	u.Run("mcp", "call", "registered:expire") // so that each has to refresh
	u.expectGreetings("registered", "basic", "post")
}

func TestASignInMadeWithPiWorksAndStaysPis(t *testing.T) {
	t.Parallel()
	u := gatewayUser{testbed.NewHome(t).WithNode(), t}
	remote := mcptest.Listen("-oauth")
	t.Cleanup(remote.Close)
	u.serve(object{"my-db": object{"url": remote.URL}})
	u.Write("bin/xdg-open", "#!/bin/sh\n") // so that Pi opens no browser
	_ = os.Chmod(u.Path("bin/xdg-open"), 0o700)
	_ = os.Symlink("xdg-open", u.Path("bin/open"))
	login := u.Pi("mcp", "login", "my-db")
	login.Env = append(login.Env, "PATH="+u.Path("bin")+":"+filepath.Dir(testbed.Node(t)))
	u.signIn(login)
	before := u.Read(".pi/agent/mcp-auth.json")

	u.expect(u.Run("mcp", "call", "my-db:echo", `{"text":"let in"}`, "--yes"), "let in")
	remote.ExpireTokens()
	u.expect(u.Try(u.Product("mcp", "call", "my-db:echo", "--yes")).Stderr, "mcp login my-db")
	if after := u.Read(".pi/agent/mcp-auth.json"); after != before {
		t.Errorf("Pi's file now holds %s", after)
	}
	u.expect(u.Must(u.Pi("mcp", "list")), "connected") // Pi can still refresh
}

func TestAServerOnMCPGo(t *testing.T) {
	u := newGatewayUser(t)
	program := u.Path("mcpgo")
	if output, err := exec.Command("go", "build", "-C", "testdata/mcpgo", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	streamable := u.startListening(u.Command(program, "http"))
	u.serve(object{
		"stdio":      object{"command": program, "args": []string{"stdio"}, "directTools": true},
		"streamable": object{"url": streamable, "directTools": true},
		"stateless":  object{"url": streamable, "protocolVersion": "2026-07-28", "directTools": true},
		"sse":        object{"url": u.startListening(u.Command(program, "sse")), "directTools": true},
	})
	u.expectGreetings("stdio", "streamable", "stateless", "sse")
}
