//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestWatchPrintsALineForEachChange(t *testing.T) {
	home := testbed.NewHome(t)
	watch := home.Command(programName, "watch", "a")
	output, err := watch.StdoutPipe()
	if watch.Stderr = watch.Stdout; err == nil {
		err = watch.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(output)
	expect := func(want string) {
		t.Helper()
		if got, err := lines.ReadString('\n'); !strings.Contains(got, want) {
			t.Fatalf("got %q, %v; want %s", got, err, want)
		}
	}

	expect("watching")
	expect("a has no settings yet")
	home.Must(home.Command(programName, "set", "another", "k", "not printed"))
	home.Must(home.Command(programName, "set", "a", "k", "<p>", "--project"))
	expect(`{"extension":"a","id":"k","value":"<p>","origin":"project","previous":null}`)
	home.Must(home.Command(programName, "set", "a", "k", "hidden"))
	home.Write("project/.pi/settings-extensions.json", "{")
	expect("the JSON ends before it is complete")
	expect(`"value":"hidden","origin":"global","previous":"<p>"`)

	_ = watch.Process.Signal(os.Interrupt)
	if rest, _ := io.ReadAll(lines); watch.Wait() != nil || len(rest) > 0 {
		t.Errorf("it ended with %v after %q", watch.ProcessState, rest)
	}
}
