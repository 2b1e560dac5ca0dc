package testbed

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// statusNoNode is how scripts/node-tools says that it cannot get a Node.
const statusNoNode = 3

var setUpNodeTools = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("bash", filepath.Join(Root(), "scripts", "node-tools")).Output()
})

// nodeTools returns the folder with Node and the pinned packages, which the
// first use installs. Where that cannot be done the test is skipped, but not in CI.
func nodeTools(t testing.TB) string {
	t.Helper()
	if folder := os.Getenv("TESTBED_NODE_TOOLS"); folder != "" {
		return folder // Wine has no Bash, so scripts/test-windows has set it up.
	}
	folder, err := setUpNodeTools()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if exit.ExitCode() == statusNoNode && os.Getenv("CI") == "" {
			t.Skipf("%s", exit.Stderr)
		}
		t.Fatalf("setting up Node: %v\n%s", err, exit.Stderr)
	}
	check(t, err)
	return strings.TrimSpace(string(folder))
}

// Node returns a Node executable that is new enough for Pi.
func Node(t testing.TB) string {
	t.Helper()
	return cmp.Or(os.Getenv("TESTBED_NODE"), filepath.Join(nodeTools(t), "bin", "node"))
}

// Module returns a path in node_modules, such as "pi-mcp-adapter" or ".bin/pi".
func Module(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(nodeTools(t), "node_modules", name)
}
