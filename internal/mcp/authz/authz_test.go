package authz

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func newAuthorizer(t *testing.T, home *testbed.Home, report func(error)) *Authorizer {
	a := New(workspace.In(pi.Dirs{Agent: home.Agent, Project: home.Project}, pi.Approved), report)
	t.Cleanup(a.Close)
	return a
}

func wipe(arguments string) policy.Call {
	return policy.Call{Tool: names.Tool{Server: "db", Name: "wipe"}, Arguments: []byte(arguments)}
}

func finish(t *testing.T, a *Authorizer, caller Caller, call policy.Call) {
	permit, err := a.View(caller).Authorize(t.Context(), call)
	if err != nil {
		t.Error(err)
		return
	}
	permit.Finish(Succeeded)
}

func answering(value string, asked *int) prompt.Prompter {
	return prompt.Func(func(context.Context, prompt.Question) (prompt.Answer, error) {
		*asked++
		return prompt.Answer{Value: value}, nil
	})
}

func TestAlwaysForAProjectsServerStaysInThatProject(t *testing.T) {
	home := testbed.NewHome(t)
	other := *home
	other.Project = home.Path("other")
	for _, project := range []string{"project", "other"} {
		home.Write(project+"/.pi/mcp.json", `{"mcpServers":{"db":{"command":"x"}}}`)
	}
	finish(t, newAuthorizer(t, home, nil), Caller{Prompter: answering(policy.Always, new(int))}, wipe("{}"))
	here, there := newAuthorizer(t, home, nil).View(Caller{}).Decide(wipe("{}")), newAuthorizer(t, &other, nil).View(Caller{}).Decide(wipe("{}"))
	if here.Action != policy.Allow || there.Action != policy.Ask {
		t.Errorf("here %s, and in another project %s", here.Action, there.Action)
	}
}

func TestAClippedDialogOfAnotherExtensionIsNoConsent(t *testing.T) {
	a, asked := newAuthorizer(t, testbed.NewHome(t), nil), 0
	caller := Caller{Confirmed: true, Prompter: answering(policy.Once, &asked)}
	for want, arguments := range []string{`{"sql":"short"}`, `{"sql":"` + strings.Repeat("x", 200) + `"}`} {
		if finish(t, a, caller, wipe(arguments)); asked != want {
			t.Errorf("%d bytes were asked about %d times", len(arguments), asked)
		}
	}
}

func TestParallelSessionsLoseNoEntry(t *testing.T) {
	testbed.SkipOnWindows(t, "atomic appends")
	const sessions, calls = 8, 300
	home := testbed.NewHome(t)
	arguments := `{"rows":[` + strings.Repeat(`"`+strings.Repeat("é", 1000)+`",`, 20) + `1]}`
	var all sync.WaitGroup
	for range sessions {
		a := newAuthorizer(t, home, func(err error) { t.Error(err) })
		all.Go(func() {
			for range calls {
				finish(t, a, Caller{Yes: true}, wipe(arguments))
			}
		})
	}
	all.Wait()
	entries, problems := ReadLog(pi.Dirs{Agent: home.Agent}, LogFilter{})
	if len(entries) != sessions*calls || problems != nil || len(entries[0].Arguments) > 2*longestArgument {
		t.Errorf("%d entries, the first with %d bytes of arguments; %v", len(entries), len(entries[0].Arguments), problems)
	}
	for _, info := range logFiles(home.Path(".pi/agent/extension-settings/call-log")) {
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", info.Name(), info.Mode())
		}
	}
}

func TestTheLogKeepsThirtyDaysAndItsSize(t *testing.T) {
	home := testbed.NewHome(t)
	const folder = ".pi/agent/extension-settings/call-log/"
	expired, large, kept := home.Write(folder+"2001-01-03.00001.jsonl", ""), home.Write(folder+"2001-01-01.00001.jsonl", ""), home.Write(folder+"2001-01-02.00001.jsonl", "")
	longAgo := time.Now().Add(-logLife - time.Hour)
	if err := errors.Join(os.Chtimes(expired, longAgo, longAgo), os.Truncate(large, maxLogSize/2), os.Truncate(kept, maxLogSize/2)); err != nil {
		t.Fatal(err)
	}
	finish(t, newAuthorizer(t, home, nil), Caller{Yes: true}, wipe("{}"))
	if files := logFiles(home.Path(folder)); len(files) != 2 || files[0].Name() != filepath.Base(kept) {
		t.Errorf("%d files are left, from %s on", len(files), files[0].Name())
	}
}

func TestOnlyTheUserSwitchesTheLogOff(t *testing.T) {
	for file, want := range map[string]int{".pi/agent/mcp.json": 0, "project/.pi/mcp.json": 1} {
		home := testbed.NewHome(t)
		home.Write(file, `{"settings":{"callLog":false}}`)
		finish(t, newAuthorizer(t, home, nil), Caller{Yes: true}, wipe("{}"))
		if entries, _ := ReadLog(pi.Dirs{Agent: home.Agent}, LogFilter{}); len(entries) != want {
			t.Errorf("%s: %d entries, want %d", file, len(entries), want)
		}
	}
}

func TestALogThatCannotBeWrittenIsReportedOnceAndStopsNoCall(t *testing.T) {
	home, reports := testbed.NewHome(t), 0
	home.Write(".pi/agent/extension-settings/call-log", "a file in the folder's place")
	a := newAuthorizer(t, home, func(error) { reports++ })
	for range 3 {
		finish(t, a, Caller{Yes: true}, wipe("{}"))
	}
	if reports != 1 {
		t.Errorf("reported %d times", reports)
	}
}
