// Package testbed runs the product as its users do, for tests and benchmarks:
// the built binary and the real Pi, in a home of their own, against a scripted
// model on loopback, on a real terminal where that matters.
package testbed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

// timeout bounds every wait. It only ends a test that has already failed, so
// it is long enough for the busiest machine. TESTBED_TIMEOUT=20s shortens it.
var timeout = func() time.Duration {
	shortened, _ := time.ParseDuration(os.Getenv("TESTBED_TIMEOUT")) // It is zero unless that is set.
	return cmp.Or(shortened, 90*time.Second)
}()

// Root returns the module's directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	root, _ := filepath.Abs(filepath.Join(file, "..", "..", "..", "..")) // This only adds the drive, under Wine.
	return root
}

// Shared returns the path of other people's test files, which are kept in a
// folder "shared" beside the checkout. It skips the test where they are absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("../shared/%s is absent", name)
	}
	return path
}

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !await(done) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func await(done func() bool) bool {
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

var builds struct {
	sync.Mutex
	folder string
}

// Main runs a package's tests, and removes what [Build] made for them.
func Main(m *testing.M) {
	folder, err := os.MkdirTemp("", "testbed")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(folder)
	builds.folder = folder
	m.Run()
}

// Build returns the executable of a main package of this module, such as
// "cmd/extension-settings". It builds each once, as a release is built.
// Under Wine, which has no Go, it is found in the folder $TESTBED_BUILDS.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	name := filepath.Base(pkg)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	if folder := os.Getenv("TESTBED_BUILDS"); folder != "" {
		return filepath.Join(folder, name)
	}
	builds.Lock()
	defer builds.Unlock()
	if builds.folder == "" {
		t.Fatal("this package's TestMain must call testbed.Main")
	}
	executable := filepath.Join(builds.folder, name)
	if _, err := os.Stat(executable); err == nil {
		return executable
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", executable, "./"+pkg)
	build.Dir, build.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, output)
	}
	return executable
}

// Binary returns the product's executable.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "cmd/extension-settings")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
