package printable_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

func TestControlCharactersAreShown(t *testing.T) {
	for _, c := range []struct{ text, line, block string }{
		{`plain "日本" \n 👩‍💻`, `plain "日本" \n 👩‍💻`, `plain "日本" \n 👩‍💻`},
		{"\x1b[2J\u009b\a", `\x1b[2J\u009b\a`, `\x1b[2J\u009b\a`},
		{"a\tb\r\nc\rd", `a\tb\r\nc\rd`, "a\tb\nc\\rd"},
		{"\u202eexe", `\u202eexe`, `\u202eexe`},
		{"ok\U000e0044\U000e0052", `ok\U000e0044\U000e0052`, `ok\U000e0044\U000e0052`},
		{"a\u200bb\u200dc\ufeff\u00ad\u3164", `a\u200bb\u200dc\ufeff\u00ad\u3164`, `a\u200bb\u200dc\ufeff\u00ad\u3164`},
		{"❤\ufe0f\ufe0f\U000e0100 a\ufe0f", "❤\ufe0f" + `\ufe0f\U000e0100 a\ufe0f`, "❤\ufe0f" + `\ufe0f\U000e0100 a\ufe0f`},
		{"می\u200cروم 1\ufe0f\u20e3", "می\u200cروم 1\ufe0f\u20e3", "می\u200cروم 1\ufe0f\u20e3"},
		{"\x9b", "\ufffd", "\ufffd"},
	} {
		if line, block := printable.Line(c.text), printable.Block(c.text); line != c.line || block != c.block {
			t.Errorf("%q: got %q and %q", c.text, line, block)
		}
	}
}

func TestExactShowsWhatOnlyLooksLikeASpace(t *testing.T) {
	if got := printable.Exact("a b\u00a0c\u2800\u200b"); got != `a b\u00a0c\u2800\u200b` {
		t.Errorf("got %q", got)
	}
}

func FuzzJSONIsSafeAndDecodesTheSame(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b\x7f\u009b\r", "\\\u202e", "\U000e0041", "👩\u200d💻"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		encoded, _ := json.Marshal(text)
		shown := printable.JSON("\r\n" + string(encoded))
		var decoded string
		if err := json.Unmarshal([]byte(shown), &decoded); err != nil || decoded != text {
			t.Errorf("%q decodes to %q, %v", shown, decoded, err)
		}
		if line := strings.TrimPrefix(shown, "\n"); printable.Line(line) != line {
			t.Errorf("%q is not safe", shown)
		}
	})
}
