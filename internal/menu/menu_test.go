package menu

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

func TestARowShowsTheValueInForceItsOriginAndWhatItHides(t *testing.T) {
	s := newSession(t, `{"bar":{"timeout":"60","profiles":"{\"a\":1}","cache":"[1]"},"stray":{"k":"[2]"}}`, `{"bar":{"timeout":"120","guard":"false"}}`)
	for _, width := range []int{80, 40} {
		s.Update(tea.WindowSizeMsg{Width: width, Height: 24})
		s.shows("timeout 120 project hides global 60", `Separator " | " default`, "Guard true default ignores project false", "stray k [2] global", "not profiles", "not cache")
	}
}

func TestEditing(t *testing.T) {
	for name, c := range map[string]struct {
		global string
		keys   []string
		want   string
	}{
		"text":                      {"", []string{"enter", "ctrl+u", ":a👩‍🚀c", "left", "backspace", ":日", "enter"}, `{"bar":{"gap":"a日c"}}`},
		"cancelled":                 {"", []string{"enter", ":x", "esc"}, ``},
		"two values toggle":         {"", []string{"down", "enter"}, `{"bar":{"place":"above"}}`},
		"a boolean as it was typed": {`{"bar":{"guard":" TRUE"}}`, []string{":guard", "enter"}, `{"bar":{"guard":"false"}}`},
		"more are picked":           {"", []string{":look", "enter", "down", "enter"}, `{"bar":{"look":"dots"}}`},
		"arrows step through them":  {"", []string{":look", "left"}, `{"bar":{"look":"blocks"}}`},
		"out of range":              {"", []string{":timeout", "enter", ":00", "enter"}, ``},
		"and corrected":             {"", []string{":timeout", "enter", ":00", "enter", "backspace", "enter"}, `{"bar":{"timeout":"300"}}`},
		"a selection":               {"", []string{":left", "enter", "space", "end", "space", "left", "enter"}, `{"bar":{"left":"model,cost"}}`},
		"keeps what is not offered": {`{"bar":{"left":"gone,cost"}}`, []string{":left", "enter", "right", "enter"}, `{"bar":{"left":"cost,gone"}}`},
		"unregistered":              {`{"x":{"k":"1"}}`, []string{"end", "enter", ":2", "enter"}, `{"x":{"k":"12"}}`},
		"reset":                     {`{"bar":{"gap":"-","look":"dots"}}`, []string{"ctrl+r"}, `{"bar":{"look":"dots"}}`},
		"undo, all the way":         {`{"bar":{"gap":"-"}}`, []string{"ctrl+r", "down", "enter", "enter", "tab", "ctrl+z", "ctrl+z", "ctrl+z", "ctrl+z"}, `{"bar":{"gap":"-"}}`},
		"a list is not overwritten": {`{"bar":{"place":["a"]}}`, []string{"down", "enter"}, `{"bar":{"place":["a"]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, c.global, "")
			s.keys(c.keys...)
			s.holds(globalFile, c.want)
			s.holds(projectFile, "")
		})
	}
}

func TestEachScopeIsEditedFromItsOwnValue(t *testing.T) {
	s := newSession(t, `{"bar":{"timeout":"6"}}`, `{"bar":{"timeout":"12"}}`)
	s.keys(":timeout", "enter", ":0", "enter")
	s.shows("[global]", filepath.FromSlash(".pi/agent/settings-extensions.json"), "the project's 12 hides it")
	s.keys("tab", "ctrl+r")
	s.shows("[project]", filepath.FromSlash("project/.pi/settings-extensions.json"), "the global value 60 applies")
	s.keys("esc", ":guard", "enter")
	s.shows("This setting is global only")
	s.holds(projectFile, `{"bar":{}}`)
}

func TestUndoLeavesAnotherProgramsChange(t *testing.T) {
	s := newSession(t, "", "")
	s.keys("down", "enter")
	s.home.Write(globalFile, `{"bar":{"place":"theirs"}}`)
	s.keys("ctrl+z")
	s.shows("changed elsewhere")
	s.holds(globalFile, `{"bar":{"place":"theirs"}}`)
}

func TestSearch(t *testing.T) {
	for query, want := range map[string][]string{
		"BAR":      {"Separator", "Guard", "not stray"},
		"bar time": {"Request timeout", "not Separator"},
		"segments": {"Separator", "not Guard"},
		"rqtmt":    {"Request timeout", "not Separator"},
		"zzz":      {"No setting matches"},
	} {
		s := newSession(t, `{"stray":{"k":"v"}}`, "")
		s.keys(":" + query)
		s.shows(want...)
	}
}

func TestAMalformedFileIsShownAndNeverWritten(t *testing.T) {
	const malformed = "{\n\"bar\": {\"gap\" \"-\"}}"
	s := newSession(t, malformed, "")
	s.shows("The global file, line 2, column 15")
	s.keys("ctrl+r", "down", "enter")
	s.shows("cannot be edited until it is fixed")
	if got := s.home.Read(globalFile); got != malformed {
		t.Errorf("it now holds %q", got)
	}
	s.keys("tab", "enter")
	s.holds(projectFile, `{"bar":{"place":"above"}}`)
}

func TestTypingIsKeptWhenTheFileBreaksMeanwhile(t *testing.T) {
	s := newSession(t, "", "")
	s.keys("enter", ":typed")
	s.home.Write(globalFile, "{")
	s.keys("enter")
	s.shows("Not saved. The global file, line 1", "| typed")
}

func TestTheScreenAlwaysFitsAndShowsTheCursor(t *testing.T) {
	const odd = `{"\u001b]0;x\u0007":{"\u009b2J":"\u001b[2J\r\n\u202e","幅の広い名前がとても長く続く設定の項目":"値👩‍🚀値値値値値値値値値値値値値値値値値値値値値値"},"":{"":""}}`
	s := newSession(t, odd, odd)
	key := rapid.SampledFrom([]string{"up", "down", "pgup", "pgdown", "home", "end", "tab", "esc", "backspace", "edit", ":e", ":幅", ":\x1b[H"})
	rapid.Check(t, func(t *rapid.T) {
		s.model = newModel(s.registry, Options{Scope: s.scope})
		width := rapid.IntRange(1, 130).Draw(t, "width")
		height := rapid.IntRange(1, 30).Draw(t, "height")
		s.Update(tea.WindowSizeMsg{Width: width, Height: height})
		for _, name := range rapid.SliceOfN(key, 0, 12).Draw(t, "keys") {
			if r, ok := s.list.selected(); ok && name == "edit" {
				s.editor = newEditor(r.definition(), r.startingText(s.scope))
				s.edited = r
			}
			s.keys(name)
		}
		lines := strings.Split(withoutStyles(s.View().Content), "\n")
		for _, line := range lines {
			if widthOf(line) > max(width, 12) || strings.ContainsFunc(line, unicode.IsControl) || len(lines) != height {
				t.Fatalf("%q does not fit in:\n%s", line, s.screen())
			}
		}
		if width >= 30 && height >= 10 && len(s.list.found) > 0 && !strings.Contains(s.screen(), "\n ›") {
			t.Fatalf("no cursor on:\n%s", s.screen())
		}
	})
}

// withoutStyles removes the menu's own escape sequences, and would leave any other.
func withoutStyles(content string) string {
	return regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(content, "")
}

// withBuiltin makes bar one of the product's own sections.
func withBuiltin(s session, section Section) session {
	section.Extension = "bar"
	s.model = newModel(s.registry, Options{Scope: s.scope, Builtin: []Section{section}})
	s.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return s
}

func TestTheUsersExtensionsComeFirst(t *testing.T) {
	s := withBuiltin(newSession(t, `{"zebra":{"stripes":"9"}}`, ""), Section{Heading: "Status line"})
	s.shows("zebra › stripes 9 global Status line bar Separator")
	s.keys(":status gua")
	s.shows("› Guard", "not stripes")
}

func TestAWarnedChangeWaitsForY(t *testing.T) {
	s := withBuiltin(newSession(t, "", ""), Section{Warning: func(id, text string) string {
		if id == "guard" && text == "false" {
			return "Really?"
		}
		return ""
	}})
	s.keys(":guard")
	for _, keys := range [][]string{{"enter", "enter"}, {"left", "esc"}, {"right", "n"}, {"enter", ":y"}} { // The last is a paste.
		s.keys(keys[0])
		s.shows("Really?")
		s.keys(keys[1])
		s.shows("Nothing was changed")
		s.holds(globalFile, "")
	}
	s.keys("enter")
	s.press(keystroke{name: "y", text: "y"})
	s.holds(globalFile, `{"bar":{"guard":"false"}}`)
	s.keys("enter", "ctrl+z")
	s.shows("Really?")
	s.holds(globalFile, `{"bar":{"guard":"true"}}`)
}

func TestASaveSaysWhetherPiNeedsAReload(t *testing.T) {
	for want, reload := range map[string]*bool{"Run /reload in Pi": new(true), "may need /reload": nil, "not /reload": new(false)} {
		s := newSession(t, "", "")
		assert.NoError(t, s.registry.Register(registry.Extension{Name: "a", Settings: []registry.Definition{
			{ID: "k", Default: "on", Values: []string{"on", "off"}, Reload: reload},
		}}))
		s.Update(contentsOf(s.registry.Read(), s.options))
		s.keys("home", "enter")
		s.shows("Saved to the global file", want)
	}
	s := newSession(t, "", `{"bar":{"place":"below"}}`)
	s.keys("down", "enter")
	s.shows("hides it", "not /reload")
}

func TestASearchForAHiddenSettingSaysWhereToEditIt(t *testing.T) {
	s := newSession(t, "", "")
	s.keys(":profiles")
	s.shows("profiles is not in the menu", "extension-settings set --global bar profiles VALUE")
	s.keys("esc", ":bar")
	s.shows("Separator", "Not in the menu: profiles")
	s = withBuiltin(s, Section{SetCommand: "tool set"})
	s.keys("tab", ":profiles")
	s.shows("tool set --project profiles VALUE")
}

func TestASecretIsNeverOnTheScreen(t *testing.T) {
	s := newSession(t, `{"hub":{"token":"s3cr3t"}}`, `{"hub":{"token":"s3cr3t-too"}}`)
	assert.NoError(t, s.registry.Register(registry.Extension{Name: "hub", Settings: []registry.Definition{{ID: "token", Secret: true}}}))
	s.snapshot = s.registry.Read()
	s.show(contentsOf(s.snapshot, s.options))
	for _, key := range []string{":token", "enter", ":-new", "enter", "ctrl+z", "tab", "enter"} {
		s.keys(key)
		s.shows("********", "not s3cr3t", "not -new")
	}
	s.shows("A secret is never saved in the project")
	s.holds(globalFile, `{"hub":{"token":"s3cr3t"}}`)
}
