package names_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

func TestSanitize(t *testing.T) {
	for _, tt := range []struct{ text, name, pattern string }{
		{"plain_9", "plain_9", "plain_9"},
		{"my-db:get.*?", "my_db_get___", "my_db:get_*?"},
		{"é😀", "___", "___"},
		{"a\xffb", "a_b", "a_b"},
	} {
		if got := names.Sanitize(tt.text); got != tt.name {
			t.Errorf("Sanitize(%q) = %q, want %q", tt.text, got, tt.name)
		}
		if got := names.SanitizePattern(tt.text); got != tt.pattern {
			t.Errorf("SanitizePattern(%q) = %q, want %q", tt.text, got, tt.pattern)
		}
	}
}

func TestSpellings(t *testing.T) {
	for server, want := range map[string]string{
		"db":  "db:x-y db_x-y db__x-y mcp__db__x-y",
		"a-b": "a-b:x-y a-b_x-y a-b__x-y mcp__a-b__x-y a_b:x-y a_b_x-y a_b__x-y mcp__a_b__x-y",
	} {
		if got := names.Spellings(server, "x-y"); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("Spellings(%q) = %q, want %s", server, got, want)
		}
	}
}

// plainMatch is the definition of a pattern, as a regular expression.
func plainMatch(pattern, name string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	return regexp.MustCompile(`(?s)\A` + expression + `\z`).MatchString(name)
}

func TestMatchAgreesWithAPlainMatcher(t *testing.T) {
	patterns := rapid.StringOfN(rapid.RuneFrom([]rune("aabé***??")), 0, 7, -1)
	someNames := rapid.StringOfN(rapid.RuneFrom([]rune("aaabé\n*")), 0, 7, -1)
	rapid.Check(t, func(t *rapid.T) {
		pattern := patterns.Draw(t, "pattern")
		for _, name := range rapid.SliceOfN(someNames, 20, 20).Draw(t, "names") {
			if got := names.Match(pattern, name); got != plainMatch(pattern, name) {
				t.Fatalf("Match(%q, %q) = %v", pattern, name, got)
			}
		}
	})
}

// A matcher that backtracks would never finish this test.
func TestMatchDoesNotBacktrack(t *testing.T) {
	if names.Match(strings.Repeat("*a?", 200)+"*b", strings.Repeat("a", 100_000)) {
		t.Error("a name without b matched a pattern that ends in b")
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("db:*_r?ws", "db:read_rows")
	f.Add("*?é*", "[é]")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		got := names.Match(pattern, name)
		if utf8.ValidString(pattern) && utf8.ValidString(name) && len(pattern) < 500 && got != plainMatch(pattern, name) {
			t.Errorf("Match(%q, %q) = %v", pattern, name, got)
		}
	})
}
