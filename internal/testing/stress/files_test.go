//go:build stress && linux

package stress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const (
	settingsFile = ".pi/agent/settings-extensions.json"
	policyFile   = ".pi/agent/extensions/pi-permission-system/config.json"
)

// excesses each put something at a path that is past a limit.
var excesses = map[string]func(path string) error{
	"4 GiB": func(path string) error {
		if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
			return err
		}
		return os.Truncate(path, 64*textfile.MaxSize)
	},
	"a million levels": func(path string) error {
		deep := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
		text := map[string]string{".json": `{"mcpServers":%s}`, ".md": "---\na: %s\n---\n", ".toml": "a = %s\n"}[filepath.Ext(path)]
		return os.WriteFile(path, fmt.Appendf(nil, text, deep), 0o600)
	},
	"a pipe":            func(path string) error { return syscall.Mkfifo(path, 0o600) },
	"an endless device": func(path string) error { return os.Symlink("/dev/zero", path) },
}

func TestEveryFilePastALimitIsRefusedInLittleMemory(t *testing.T) {
	for file, mayHoldADeny := range map[string]bool{
		settingsFile:                                              false,
		"project/.pi/settings-extensions.json":                    false,
		".pi/agent/extension-settings/registry.json":              false,
		".pi/agent/settings.json":                                 false,
		".pi/agent/trust.json":                                    false,
		"project/.pi/mcp.json":                                    false,
		".cursor/mcp.json":                                        false,
		".claude.json":                                            false,
		".codex/config.toml":                                      false,
		".pi/agent/agents/worker.md":                              true,
		"project/.pi/agents/worker.md":                            true,
		"project/.pi/extensions/pi-permission-system/config.json": true,
	} {
		for name, exceed := range excesses {
			t.Run(file+" as "+name, func(t *testing.T) {
				home := testbed.NewHome(t)
				home.Write(policyFile, object{"permission": object{"*": "allow"}})
				home.Write(".pi/agent/mcp.json", object{"imports": []string{"cursor", "claude-code", "codex"}})
				if err := os.Remove(home.Write(file, "")); err != nil || exceed(home.Path(file)) != nil {
					t.Fatal("cannot make the file")
				}
				capped := func(args ...string) testbed.Result {
					return home.Try(home.Command("sh", append([]string{"-c", `ulimit -d 131072 && exec "$0" "$@"`, testbed.Binary(t)}, args...)...))
				}
				if got := capped("doctor", "--approve"); got.Status != 1 || !strings.Contains(got.Stdout, home.Path(file)) {
					t.Errorf("doctor: %+v", got)
				}
				if got := capped("mcp", "check", "db:wipe", "--agent", "worker", "--approve"); mayHoldADeny && got.Status != 1 {
					t.Errorf("mcp check: %+v", got)
				}
			})
		}
	}
}

// onAFullDisk fills a small file system that only its own shell can see, tries
// every kind of write there, and prints what is left.
const onAFullDisk = `
mount -t tmpfs -o size=1m none "$PI_CODING_AGENT_DIR" || exit
cd "$PI_CODING_AGENT_DIR"
cp -r "$HOME/before/." .
cat /dev/zero >filler 2>/dev/null
"$0" set a k new; echo "set $?"
"$0" unset a k; echo "unset $?"
"$0" mcp allow db; echo "allow $?"
"$0" install >/dev/null; echo "install $?"
"$0" get a k
rm filler
diff -r "$HOME/before" . | grep -v '^Only in ./extensions: extension-settings$'
"$0" set a k new; echo "with room again $?"
`

func TestAFullDiskLosesNothing(t *testing.T) {
	home := testbed.NewHome(t)
	if home.Try(home.Command("unshare", "--map-root-user", "--mount", "true")).Status != 0 {
		t.Skip("this system does not let a user mount a file system of their own")
	}
	home.Write("before/settings-extensions.json", `{"a": {"k": "old", "j": "kept"}}`)
	home.Write("before/settings.json", `{"theme": "dark"}`)
	home.Write("before/extensions/pi-permission-system/config.json", `{"permission": {"mcp": {"db": "deny"}}}`)
	got := home.Try(home.Command("unshare", "--map-root-user", "--mount", "sh", "-c", onAFullDisk, testbed.Binary(t)))
	if want := "set 2\nunset 2\nallow 2\ninstall 2\nold\nwith room again 0\n"; got.Stdout != want {
		t.Errorf("got:\n%swant:\n%s", got.Stdout, want)
	}
	if strings.Count(got.Stderr, "no space left on device; free some space") != 4 {
		t.Errorf("stderr:\n%s", got.Stderr)
	}
}
