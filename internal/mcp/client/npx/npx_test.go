package npx

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/proc"
)

func TestWhichCommandLinesAreUnderstood(t *testing.T) {
	for line, want := range map[string]string{
		"-y pkg":                       "pkg||",
		"pkg@latest -y --port 1":       "pkg|latest|-y --port 1",
		"--yes -q -- @s/pkg@^1.2 -- a": "@s/pkg|^1.2|-- a",
		"-y -p pkg@1.0.0 program a":    "pkg|1.0.0|a",
		"--package=@s/pkg -y program":  "@s/pkg||",
		"-y":                           "",
		"-p pkg":                       "",
		"-p a -p b program":            "",
		"--registry http://x.test pkg": "",
		"-c program":                   "",
		"-- -y pkg":                    "",
		"-y ./pkg":                     "",
		"-y pkg.tgz":                   "",
		"-y pkg@../x":                  "",
		"-y user/repository":           "",
		"-y github:user/repository":    "",
		"-y alias@npm:pkg":             "",
		"-y https://x.test/pkg":        "",
	} {
		got := ""
		if c, ok := parse(strings.Fields(line)); ok {
			got = c.name + "|" + c.version + "|" + strings.Join(c.programArgs, " ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestWhereTheOptionsStart(t *testing.T) {
	for line, want := range map[string]int{
		"npx -y pkg": 0, "/usr/bin/npx": 0, "NPX.cmd pkg": 0, "npm exec pkg": 1, "cmd /d /C npx pkg": 3, "env A=1 npx pkg": 2,
		"npm start": -1, "npm": -1, "cmd /c": -1, "cmd npx": -1, "docker run npx": -1,
	} {
		words := strings.Fields(line)
		if got := optionsStart(proc.Command{Name: words[0], Args: words[1:]}); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}

func TestOnWindowsAProjectCannotSupplyNode(t *testing.T) {
	written := proc.Command{Name: "cmd", Args: []string{"/c", "npx", "pkg"}, Dir: t.TempDir()}
	if got, err := outsideProjectOnWindows(written, 2, "ours"); !slices.Equal(got.Args, []string{"/c", "npx", "--prefix", "ours", "pkg"}) {
		t.Errorf("got %q, %v", got.Args, err)
	}
	programs := filepath.Join(written.Dir, "node_modules", ".bin")
	_ = os.MkdirAll(programs, 0o700)
	_ = os.WriteFile(filepath.Join(programs, "Node.cmd"), nil, 0o600)
	if _, err := outsideProjectOnWindows(written, 2, "ours"); err == nil {
		t.Error("the command would run")
	}
}
