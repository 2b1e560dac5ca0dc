package subagents

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Model is one that a session can run.
type Model struct {
	Provider string  `json:"provider"`
	ID       string  `json:"id"`
	Levels   []Level `json:"thinkingLevels"` // none above Off if it does not reason
	Cost     float64 `json:"cost,omitempty"` // dollars for a million output tokens; 0 if unknown
}

// String returns "provider/id".
func (m Model) String() string { return m.Provider + "/" + m.ID }

// modelName is an id taken apart. In us.anthropic.claude-opus-4-5-20251101-v1:0
// the prefix is "us.anthropic.", the version "4.5", the tier opus, and the
// date and the revision are stamps.
type modelName struct {
	prefix  string
	version string
	tier    int // index in the profile
	stamps  []string
}

// The words of an id that are neither its family nor its tier.
var (
	majorWord = lazyPattern(`^[a-z]?\d{1,2}(p\d+|[a-z])?$`) // 5, v4, m3, 4o, and 5p3 for 5.3
	minorWord = lazyPattern(`^[1-9]?\d$`)
	stampWord = lazyPattern(`^(preview|\d{2,}|v\d+|v?\d+:\d+)$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// familyName returns the family that appears first in id, or "". If two start at the
// same place, the longer wins.
func familyName(id string, profiles map[string]Profile) string {
	id = strings.ToLower(id)
	found := ""
	foundAt := len(id)
	for family := range profiles {
		at := indexFamily(id, family)
		longer := at == foundAt && len(family) > len(found)
		if at >= 0 && (at < foundAt || longer) {
			found = family
			foundAt = at
		}
	}
	return found
}

// indexFamily finds family as a word after the last slash of id. It takes the
// last such word, since a vendor may share its family's name: minimax.minimax-m2.
func indexFamily(id, family string) int {
	start := strings.LastIndexByte(id, '/') + 1
	for at := len(id) - len(family); at >= start; at-- {
		if strings.HasPrefix(id[at:], family) && !isLetterAt(id, at-1) && !isLetterAt(id, at+len(family)) {
			return at
		}
	}
	return -1
}

func isLetterAt(s string, i int) bool { return i >= 0 && i < len(s) && 'a' <= s[i] && s[i] <= 'z' }

// parseName reads id as a member of family. It fails for an unknown tier.
func parseName(id, family string, profile Profile) (modelName, bool) {
	id = strings.ToLower(id)
	at := indexFamily(id, family)
	if at < 0 {
		return modelName{}, false
	}
	rest := words(id[at+len(family):])
	for i, tier := range profile.Tiers {
		if version, stamps, ok := matchTier(rest, words(strings.ToLower(tier.Name))); ok {
			return modelName{prefix: id[:at], version: joinVersion(version), tier: i, stamps: stamps}, true
		}
	}
	return modelName{}, false
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune("-._@", r) })
}

// matchTier accepts the tier before the version or after it, and then only stamps.
func matchTier(rest, tier []string) (version, stamps []string, ok bool) {
	stamps, ok = cutWords(rest, tier)
	if ok {
		version, stamps = cutVersion(stamps)
	} else {
		version, rest = cutVersion(rest)
		stamps, ok = cutWords(rest, tier)
	}
	return version, stamps, ok && !slices.ContainsFunc(stamps, func(w string) bool { return !stampWord().MatchString(w) })
}

func cutWords(list, prefix []string) (rest []string, found bool) {
	if len(list) < len(prefix) || !slices.Equal(list[:len(prefix)], prefix) {
		return nil, false
	}
	return list[len(prefix):], true
}

func cutVersion(list []string) (version, rest []string) {
	if len(list) == 0 || !majorWord().MatchString(list[0]) {
		return nil, list
	}
	n := 1
	for n < len(list) && minorWord().MatchString(list[n]) {
		n++
	}
	return list[:n], list[n:]
}

// joinVersion gives 5-3, 5.3 and 5p3 one spelling, and 4.0 that of 4.
func joinVersion(version []string) string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.Join(version, "."), "p", "."), ".0")
}

// compareVersions orders versions by their numbers, so that 5.10 follows 5.9,
// and 4.1 follows 4o. Letters count for nothing.
func compareVersions(a, b string) int {
	numbers := func(version string) (list []int) {
		for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits) // Only digits are left.
			list = append(list, n)
		}
		return list
	}
	return slices.Compare(numbers(a), numbers(b))
}

// compareStamps orders the ids of one tier and version: the plain one, then
// releases before previews, then the newest.
func compareStamps(a, b []string) int {
	kind := func(stamps []string) int {
		if slices.Contains(stamps, "preview") {
			return 2
		}
		return min(len(stamps), 1)
	}
	return cmp.Or(kind(a)-kind(b), slices.Compare(b, a))
}
