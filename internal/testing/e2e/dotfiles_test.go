//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func TestAnAgentDirectoryInGitHoldsNothingOfOneMachine(t *testing.T) {
	first := newGatewayUser(t)
	second := gatewayUser{testbed.NewHome(t).WithNode(), t}
	git := func(u gatewayUser, args ...string) string {
		return u.Must(u.Command("git", append([]string{"-C", u.Agent, "-c", "user.name=Ada", "-c", "user.email=ada@example.test"}, args...)...))
	}
	model := first.Model(func(r testbed.Request) testbed.Reply {
		if len(r.Texts("tool")) > 0 {
			return testbed.Say("done")
		}
		return callTool("db__echo", object{"text": "it works"})
	})
	work := func(u gatewayUser) {
		pi := u.Pi("--no-session", "-p", "go")
		pi.Env = append(pi.Env, "PATH="+u.Path("tmp")+string(os.PathListSeparator)+workspace.Env(pi.Env).Get("PATH"))
		u.Must(pi)
		u.expect(toolResults(model), "it works")
	}
	first.serve(object{"db": fake(object{})})
	git(first, "init", "-q")
	work(first)
	git(first, "add", "-A")
	git(first, "commit", "-qm", "Add Pi")
	if tracked := git(first, "ls-files", "extension-settings"); strings.TrimSpace(tracked) != "extension-settings/install.json" {
		t.Errorf("git has taken:\n%s", tracked)
	}

	git(second, "clone", "-q", first.Agent, ".")
	// Where the first machine keeps its binary is not in git, so this one has it on the PATH.
	assert.NoError(t, os.Symlink(testbed.Binary(t), second.Path("tmp/extension-settings")))
	work(second)
	if changed := git(second, "status", "--porcelain"); strings.TrimSpace(changed) != "" {
		t.Errorf("the second machine has changed:\n%s", changed)
	}
}
