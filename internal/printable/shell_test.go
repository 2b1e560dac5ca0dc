package printable

import (
	"runtime"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func TestAnArgumentForWindowsStaysOneArgumentInEveryShell(t *testing.T) {
	for text, want := range map[string]string{
		"files(read-only)":  `"files(read-only)"`,
		"db(path!=~/it's)":  `"db(path!=~/it's)"`,
		`C:\My notes\`:      `"C:\My notes\\"`,
		"a & b | 100%":      `"a & b | 100%"`,
		"%TOKEN%":           "\"\ufffdTOKEN\ufffd\"",
		"\" & $(calc) `x ”": "\"\ufffd & \ufffd(calc) \ufffdx \ufffd\"",
	} {
		assert.Equal(t, quoteForWindows(text), want)
	}
}

func TestAnArgumentIsNeverAFlagOrMoreThanText(t *testing.T) {
	want := `-- '-a:it'\''s $x'`
	if runtime.GOOS == "windows" {
		want = "-- \"-a:it's \ufffdx\""
	}
	assert.Equal(t, ShellArgument("-a:it's $x"), want)
}
