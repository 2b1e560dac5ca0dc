package textfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func appendToEach(suffix string, files ...textfile.File) error {
	return textfile.Transact(func(tx *textfile.Tx) error {
		for _, file := range files {
			text, err := tx.Read(file)
			if err := errors.Join(err, tx.Write(file, text.Content+suffix)); err != nil {
				return err
			}
		}
		return nil
	})
}

func expectContent(t *testing.T, file textfile.File, want string) {
	t.Helper()
	if got, err := os.ReadFile(file.Path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", filepath.Base(file.Path), got, err, want)
	}
}

func TestTransactionsLoseNoChange(t *testing.T) {
	dir := t.TempDir()
	a := textfile.File{Path: filepath.Join(dir, "a")}
	b := textfile.File{Path: filepath.Join(dir, "new", "b")}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := errors.Join(appendToEach("x", a, b), appendToEach("x", b, a)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	expectContent(t, a, strings.Repeat("x", 8))
	expectContent(t, b, strings.Repeat("x", 8))
}

func TestATransactionWaitsForPisLockAndKeepsWhatPiWrote(t *testing.T) {
	file := textfile.File{Path: filepath.Join(t.TempDir(), "settings.json"), LockDir: true}
	lock := file.Path + ".lock"
	if err := os.Mkdir(lock, 0o700); err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- appendToEach(" ours", file) }()
	select {
	case err := <-done:
		t.Fatalf("the transaction ended under the lock, with %v", err)
	case <-time.After(100 * time.Millisecond):
	}
	if err := errors.Join(os.WriteFile(file.Path, []byte("Pi's"), 0o600), os.Remove(lock), <-done); err != nil {
		t.Fatal(err)
	}
	expectContent(t, file, "Pi's ours")

	// The lock of a process that was killed is taken over.
	if err := errors.Join(os.Mkdir(lock, 0o700), os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Minute)), appendToEach("!", file)); err != nil {
		t.Fatal(err)
	}
	expectContent(t, file, "Pi's ours!")
	if left, _ := os.ReadDir(filepath.Dir(lock)); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}
