//go:build unix

package proc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// TestMain lets the test binary play the owner of a child, and a descendant
// that moves to a session of its own.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "owner":
		ctx, stop := WhileParentLives(context.Background())
		p, err := Start(stubborn())
		if err != nil {
			panic(err)
		}
		go func() { _, _ = io.Copy(os.Stdout, p.Stdout) }()
		<-ctx.Done()
		stop()
	case "detached":
		_, _ = syscall.Setsid()
		fmt.Println(os.Getpid())
		time.Sleep(time.Minute)
	default:
		m.Run()
	}
}

func shell(script string) Command {
	self, _ := os.Executable()
	return Command{Name: "sh", Args: []string{"-c", script, self}}
}

// stubborn prints the ids of three processes that ignore the end of input and SIGTERM.
func stubborn() Command {
	return shell(`trap '' TERM; echo $$; (sleep 60 & echo $!); "$0" detached; :`)
}

func start(t *testing.T, c Command) *Process {
	t.Helper()
	p, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func readPIDs(t *testing.T, r io.Reader, n int) []int {
	t.Helper()
	pids := make([]int, n)
	for i := range pids {
		if _, err := fmt.Fscanln(r, &pids[i]); err != nil {
			t.Fatal(err)
		}
	}
	return pids
}

func awaitGone(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		testbed.Eventually(t, fmt.Sprintf("process %d has gone", pid), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestStopEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	p := start(t, stubborn())
	pids := readPIDs(t, p.Stdout, 3)
	p.Stop()
	awaitGone(t, pids...)
}

func TestStopIsGraceful(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`trap '' TERM; echo; cat; echo input ended`:                           "input ended\n",
		`(trap 'sleep 0.1; echo asked; exit' TERM; echo; sleep 60 & wait); :`: "asked\n",
	} {
		p := start(t, shell(script))
		out := bufio.NewReader(p.Stdout)
		_, _ = out.ReadString('\n')
		p.Stop()
		if got, _ := io.ReadAll(out); string(got) != want {
			t.Errorf("%s printed %q", script, got)
		}
	}
}

func TestTheTreeEndsWhenItsOwnerOrTheOwnersParentIsKilled(t *testing.T) {
	for _, script := range []string{`exec "$0" owner`, `"$0" owner; :`} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			victim := exec.Command("sh", shell(script).Args...)
			out, _ := victim.StdoutPipe()
			if err := victim.Start(); err != nil {
				t.Fatal(err)
			}
			pids := readPIDs(t, out, 3)
			_ = victim.Process.Kill()
			_ = victim.Wait()
			awaitGone(t, pids...)
		})
	}
}

func TestAChildThatExitsTakesItsGroupAlong(t *testing.T) {
	p := start(t, shell(`sleep 60 & echo $!; echo why >&2; exit 3`))
	if err := p.Wait(); err == nil || err.Error() != "exit status 3" || p.Stderr() != "why" {
		t.Errorf("ended with %v and %q", err, p.Stderr())
	}
	awaitGone(t, readPIDs(t, p.Stdout, 1)...)
}

func TestADaemonDoesNotHoldTheOutputOpen(t *testing.T) {
	t.Parallel()
	p := start(t, shell(`("$0" detached 2>/dev/null &); echo 0; cat; :`))
	pids := readPIDs(t, p.Stdout, 2)
	defer func() { _ = syscall.Kill(max(pids[0], pids[1]), syscall.SIGKILL) }()
	p.Stop()
	if rest, err := io.ReadAll(p.Stdout); len(rest) > 0 || err != nil {
		t.Errorf("read %q, %v", rest, err)
	}
}

func TestStopWorksWithoutTheWatchdog(t *testing.T) {
	t.Parallel()
	p := start(t, shell(`exec sleep 60`))
	_ = p.tree.watchdog.Process.Kill()
	p.Stop()
	awaitGone(t, p.PID())
}

func TestStderrKeepsWholeLinesFromTheEnd(t *testing.T) {
	p := start(t, shell(`yes 'a line of noise' | head -n 100000 >&2; echo last >&2`))
	_ = p.Wait()
	if got := p.Stderr(); len(got) > tailSize || !strings.HasPrefix(got, "a line") || !strings.HasSuffix(got, "noise\nlast") {
		t.Errorf("kept %q", got)
	}
}

func TestFindingTheProgram(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(dir, "own")); err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]Command{
		"by PATH":   {Name: "own", Env: []string{"PATH=" + dir}},
		"by folder": {Name: "./own", Dir: dir},
		"cannot run own: executable file not found in $PATH": {Name: "own", Dir: dir, Env: []string{"PATH=."}},
		"cannot run ./none: no such file or directory":       {Name: "./none"},
		"cannot run sh: there is no folder /none":            {Name: "sh", Dir: "/none"},
	} {
		c.Args = []string{"-c", "printf '" + want + "'"}
		var got []byte
		if p, err := Start(c); err != nil {
			got = []byte(err.Error())
		} else {
			got, _ = io.ReadAll(p.Stdout)
			p.Stop()
		}
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	b.Run("proc", func(b *testing.B) {
		for b.Loop() {
			p, err := Start(Command{Name: "cat"})
			if err != nil {
				b.Fatal(err)
			}
			p.Stop()
			_, _ = io.Copy(io.Discard, p.Stdout)
		}
	})
	b.Run("exec", func(b *testing.B) {
		for b.Loop() {
			_ = exec.Command("cat").Run()
		}
	})
}
