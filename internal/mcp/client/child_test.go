package client

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func TestAFailedStartGivesTheCauseAndNoSecret(t *testing.T) {
	server := local(t, "-fail", "cannot log in with hunter2")
	server.Redact = strings.NewReplacer("hunter2", "***").Replace
	_, err := Connect(t.Context(), server, Options{})
	if want := "the server exited (exit status 1); its stderr ends:\n  cannot log in with ***"; err == nil || err.Error() != want {
		t.Errorf("the error is %q", err)
	}
	_, err = Connect(t.Context(), config.Endpoint{Command: "no-such-server"}, Options{})
	wantError(t, err, "cannot run no-such-server: executable file not found", "install it")
}

func TestASlowStartEndsWithTheContextsCause(t *testing.T) {
	log, impatience := filepath.Join(t.TempDir(), "log"), errors.New("too slow")
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() { awaitEvent(t, log, "initialize"); cancel(impatience) }()
	if _, err := Connect(ctx, local(t, "-delay", "30s", "-log", log), Options{}); !errors.Is(err, impatience) {
		t.Errorf("the error is %v", err)
	}
}

func TestACrashFailsTheCallWhichIsNotSentAgain(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	c := connect(t, local(t, "-log", log), Options{})
	text(t, c, "flood", `{"bytes":5000000}`, Caller{})
	_, err := c.CallTool(t.Context(), "crash", nil, Caller{})
	wantError(t, err, "the server exited (exit status 3)", "a line of noise\n  out of cheese")
	<-c.Done()
	if len(err.Error()) > 1000 || c.Err().Error() != err.Error() || len(mcptest.Events(log, "tools/call crash")) != 1 {
		t.Errorf("the connection ended with %v after %q", c.Err(), mcptest.Events(log, ""))
	}
}

func TestTheHandshakeOpensWithInitialize(t *testing.T) {
	for _, test := range []struct {
		flag      string
		stateless bool
		want      []string
	}{
		{"-stateless=false", false, []string{"start", "initialize"}},
		{"-stateless", false, []string{"start", "initialize", "server/discover"}},
		{"-stateless", true, []string{"start", "server/discover"}},
	} {
		log := filepath.Join(t.TempDir(), "log")
		server := local(t, test.flag, "-log", log)
		server.Stateless = test.stateless
		connect(t, server, Options{})
		got := mcptest.Events(log, "")
		if got[0], _, _ = strings.Cut(got[0], " "); !slices.Equal(slices.DeleteFunc(got, isSubscription), test.want) {
			t.Errorf("%+v: the server saw %q", test, got)
		}
	}
}

func isSubscription(event string) bool { return event == "subscriptions/listen" }

func TestAStatelessServerThatInitializeBreaksIsStartedAgain(t *testing.T) {
	t.Parallel()
	c := connect(t, local(t, "-stateless", "-brittle"), Options{})
	if got := text(t, c, "echo", `{"text":"hi"}`, Caller{}); got != "hi" {
		t.Errorf("echo = %q", got)
	}
}

func TestABannerWithNoNewline(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	for _, banner := range []string{"Listening...", `{"level":"info"} ready {`, "got {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\"}\n\x1b[2K\r"} {
		server := local(t)
		server.Command, server.Args = "sh", append([]string{"-c", `printf %s "$0"; exec "$@"`, banner, server.Command}, server.Args...)
		if got := text(t, connect(t, server, Options{}), "echo", `{"text":"hi"}`, Caller{}); got != "hi" {
			t.Errorf("%q: echo = %q", banner, got)
		}
	}
}

func TestAServerThatExitsAtOurRevisionIsStartedWithItsOwn(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	const script = `read -r request
case $request in
*2024-11-05*) echo '{"jsonrpc":"2.0","id":1,"result":{"instructions":"old"}}'; cat >/dev/null ;;
*) echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32602,"message":"no","data":{"supported":["2024-11-05"]}}}' ;;
esac`
	if got := connect(t, config.Endpoint{Command: "sh", Args: []string{"-c", script}}, Options{}).Instructions(); got != "old" {
		t.Errorf("instructions = %q", got)
	}
}

func TestALogMessageIsPassedOnWithoutSecrets(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	const script = `read -r _
echo '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"using hunter2"}}'
echo '{"jsonrpc":"2.0","id":1,"result":{}}'; cat >/dev/null`
	var got string
	server := config.Endpoint{Command: "sh", Args: []string{"-c", script}, Redact: strings.NewReplacer("hunter2", "***").Replace}
	connect(t, server, Options{OnNotification: func(method string, params json.RawMessage) { got = method + string(params) }})
	if got != `notifications/message{"data":"using ***"}` {
		t.Errorf("got %s", got)
	}
}

func TestAnUntrustedProjectIsNotOnThePath(t *testing.T) {
	own := t.TempDir()
	path := strings.Join([]string{"./node_modules/.bin", "", own}, string(filepath.ListSeparator))
	assert.Equal(t, workspace.Env(withoutRelativePath([]string{"PATH=" + path})).Get("PATH"), own)
}
