package settingsstore_test

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

// writerVariable makes the test binary a writer. It holds "EXTENSION COUNT".
const writerVariable = "SETTINGSSTORE_TEST_WRITER"

func TestMain(m *testing.M) {
	var extension string
	var count int
	if _, err := fmt.Sscan(os.Getenv(writerVariable), &extension, &count); err != nil {
		m.Run()
		return
	}
	store, err := settingsstore.Open(settingsstore.Options{})
	for i := 0; i < count && err == nil; i++ {
		err = store.Set(global, extension, strconv.Itoa(i), "set")
		fmt.Println(i)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// writer returns a process that sets the keys 0 to count-1, and prints each.
func (f fixture) writer(t *testing.T, extension string, count int) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	assert.NoError(t, err)
	cmd := f.home.Command(self)
	cmd.Env = append(cmd.Environ(), fmt.Sprint(writerVariable, "=", extension, " ", count), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	return cmd
}

func TestConcurrentProcessesLoseNothing(t *testing.T) {
	for _, c := range []struct{ processes, keys int }{{8, 100}, {20, 1}} {
		f := newFixture(t)
		assert.NoError(t, os.Remove(f.home.Agent)) // They race to make the folder too.
		var writers []*exec.Cmd
		for i := range c.processes {
			writers = append(writers, f.writer(t, fmt.Sprint("writer", i), c.keys))
			assert.NoError(t, writers[i].Start())
		}
		for _, writer := range writers {
			assert.NoError(t, writer.Wait())
		}
		assert.Equal(t, len(strictValues(t, f.text(global))), c.processes*c.keys)
		entries, err := os.ReadDir(f.home.Agent)
		assert.NoError(t, err)
		assert.Equal(t, len(entries), 1)
	}
}

func TestAStoreThatHasReadKeepsAnotherProcessesWrite(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, f.values(global), values{})
	assert.NoError(t, f.writer(t, "x", 1).Run())
	assert.NoError(t, f.Set(global, "y", "0", "set"))
	assert.Equal(t, f.values(global), values{key("x", "0"): "set", key("y", "0"): "set"})
}

func TestAKilledWriterLeavesAWholeFile(t *testing.T) {
	f := newFixture(t)
	padding := strings.Repeat("x", 100_000)
	assert.NoError(t, f.Set(global, "kept", "k", padding))
	for round := range 20 {
		extension := fmt.Sprint("round", round)
		writer := f.writer(t, extension, 1_000_000)
		finished, err := writer.StdoutPipe()
		assert.NoError(t, err)
		assert.NoError(t, writer.Start())
		_, err = bufio.NewReader(finished).ReadString('\n')
		assert.NoError(t, err)
		time.Sleep(time.Duration(round) * 150 * time.Microsecond) // Another point of the write each time.
		assert.NoError(t, writer.Process.Kill())
		_ = writer.Wait()

		all := strictValues(t, f.text(global))
		assert.Equal(t, all[key("kept", "k")], padding)
		assert.Equal(t, all[key(extension, "0")], "set")
	}
}

func TestAWriteWaitsForAProgramThatTruncates(t *testing.T) {
	const whole = `{"theirs":{"k":"1"}}`
	for _, written := range []int{0, 10} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			assert.NoError(t, os.WriteFile(f.Path(global), []byte(whole[:written]), 0o600))
			done := make(chan error)
			go func() { done <- f.Set(global, "ours", "k", "2") }()
			synctest.Wait()
			assert.NoError(t, os.WriteFile(f.Path(global), []byte(whole), 0o600))
			assert.NoError(t, <-done)
			assert.Equal(t, f.values(global), values{key("theirs", "k"): "1", key("ours", "k"): "2"})
		})
	}
}
