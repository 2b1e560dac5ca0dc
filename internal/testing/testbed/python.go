package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var setUpFastMCP = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("bash", filepath.Join(Root(), "scripts", "fastmcp")).CombinedOutput()
})

// FastMCP returns a Python that can import fastmcp, which the first use installs.
// Without micromamba the test is skipped, but not in CI.
func FastMCP(t testing.TB) string {
	t.Helper()
	output, err := setUpFastMCP()
	if _, missing := exec.LookPath("micromamba"); err != nil && missing != nil && os.Getenv("CI") == "" {
		t.Skipf("%s", output)
	} else if err != nil {
		t.Fatalf("setting up FastMCP: %v\n%s", err, output)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return filepath.Join(lines[len(lines)-1], "bin", "python")
}
