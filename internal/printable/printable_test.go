package printable_test

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

func TestControlCharactersAreShown(t *testing.T) {
	for _, c := range []struct{ text, line, block string }{
		{`plain "日本" \n 👩‍💻`, `plain "日本" \n 👩‍💻`, `plain "日本" \n 👩‍💻`},
		{"\x1b[2J\u009b\a", `\x1b[2J\u009b\a`, `\x1b[2J\u009b\a`},
		{"a\tb\r\nc\rd", `a\tb\r\nc\rd`, "a\tb\nc\\rd"},
		{"\u202eexe", `\u202eexe`, `\u202eexe`},
		{"\x9b", "\ufffd", "\ufffd"},
	} {
		if line, block := printable.Line(c.text), printable.Block(c.text); line != c.line || block != c.block {
			t.Errorf("%q: got %q and %q", c.text, line, block)
		}
	}
}
