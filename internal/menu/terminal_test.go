//go:build unix

package menu

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const (
	ctrlR, ctrlU, ctrlZ = "\x12", "\x15", "\x1a"
	leaveAltScreen      = "\x1b[?1049l"
)

func TestOnARealTerminal(t *testing.T) {
	for _, columns := range []uint16{80, 40} {
		home, _ := newHome(t, `{"bar":{"timeout":"60"}}`, `{"bar":{"timeout":"120"}}`)
		term := testbed.StartTerminal(t, home.Product("menu", "--project"), columns, 24)
		term.Await("[project]", "~/project/.pi/", "hides global 60")

		term.Type("bar  time ")
		term.Await("1/1")
		term.Type(testbed.Enter, ctrlU, "\x1b[200~45\r\x1b[201~", testbed.Enter)
		term.Await("Saved to the project file", "project 45")
		if got := home.Read(projectFile) + home.Read(globalFile); got != `{"bar":{"timeout":"45"}}{"bar":{"timeout":"60"}}` {
			t.Errorf("the files hold %s", got)
		}
		term.Type(ctrlR)
		term.Await("Removed from the project file")
		term.Type(ctrlZ)
		term.Await("Undid", "project 45")

		term.Type(testbed.Escape)
		term.Await("just type", "4/")
		term.Type(testbed.Down, testbed.Enter, " ", testbed.Enter)
		term.Await("project cost ")
		term.Type(testbed.Escape)
		if status := term.AwaitExit(); status != 0 || !strings.Contains(term.Output(), leaveAltScreen) {
			t.Errorf("exit status %d after %q", status, term.Output())
		}
	}
}

func TestChangesMadeElsewhereAppear(t *testing.T) {
	home, _ := newHome(t, "", "")
	term := testbed.StartTerminal(t, home.Product(), 80, 24)
	term.Await("Separator")
	home.Run("set", "a 新しい", "k", "\x1b]0;title\a", "--project")
	term.Await("a 新しい", `\x1b]0;title\a`)
	home.Write(projectFile, "{\n\n{")
	term.Await("The project file, line 3")
	home.Run("unregister", "bar")
	term.AwaitGone("Separator")
	term.Resize(40, 12)
	term.Await("Extension settings   [global]")
}

func TestNoColor(t *testing.T) {
	home, _ := newHome(t, `{"bar":{"timeout":"60"}}`, "{")
	home.Env = append(home.Env, "NO_COLOR=1")
	term := testbed.StartTerminal(t, home.Product(), 80, 24)
	term.Await("[global]", "› ", "! The project file", "esc close")
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*[349][0-8](;\d+)*m`).FindString(term.Output()); colour != "" {
		t.Errorf("it sent %q", colour)
	}
}

func TestTheTerminalIsRestoredOnASignal(t *testing.T) {
	home, _ := newHome(t, "", "")
	cmd := home.Product()
	term := testbed.StartTerminal(t, cmd, 80, 24)
	term.Await("Separator")
	assert.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	term.AwaitExit()
	if !strings.Contains(term.Output(), leaveAltScreen) {
		t.Errorf("it wrote %q", term.Output())
	}
}
