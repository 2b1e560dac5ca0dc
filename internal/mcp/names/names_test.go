package names_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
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

func TestOverlapFindsEveryNameThatBothPatternsMatch(t *testing.T) {
	patterns := rapid.StringMatching(`[ab*?]{0,3}`)
	all := []string{""}
	for i := 0; len(all[i]) < 6; i++ {
		all = append(all, all[i]+"a", all[i]+"b")
	}
	rapid.Check(t, func(t *rapid.T) {
		a := patterns.Draw(t, "a")
		b := patterns.Draw(t, "b")
		want := slices.ContainsFunc(all, func(name string) bool { return names.Match(a, name) && names.Match(b, name) })
		assert.Equal(t, names.Overlap(a, b), want, a, b)
	})
}

func TestCoversNeverClaimsTooMuch(t *testing.T) {
	patterns := rapid.StringOfN(rapid.RuneFrom([]rune("ab**?")), 0, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		outer := patterns.Draw(t, "outer")
		inner := patterns.Draw(t, "inner")
		if !names.Covers(inner, inner) {
			t.Fatal("a pattern does not cover itself")
		}
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[abc]{0,5}`), 50, 50).Draw(t, "names") {
			if names.Covers(outer, inner) && names.Match(inner, name) && !names.Match(outer, name) {
				t.Fatalf("%q is said to cover %q, but misses %q", outer, inner, name)
			}
		}
	})
}
