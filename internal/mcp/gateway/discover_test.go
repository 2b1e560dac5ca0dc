package gateway

import (
	"strings"
	"testing"
	"time"
)

const everyTool = "a__read a__drop a__wait b__send"

func (r *fixture) search(query string) Found { return r.Search(r.t.Context(), Caller{}, query) }

func TestWithACacheOnlyACallStartsAServer(t *testing.T) {
	scenario(t, `"directTools":true`, ``, func(r *fixture) {
		r.warmCache()
		if r.HasWorkAtStart() {
			r.t.Error("there is work at the start")
		}
		r.Start()
		r.expectTools(r.Tools(Caller{}), everyTool)
		r.expectTools(r.search("send").Tools, "b__send")
		r.expectError("b__nothing", "no tool")
		r.expect("idle 0, idle 0")
		r.mustCall("b__send")
		r.expect("idle 0, connected 1")
	})
}

func TestWithoutACacheDirectToolsComeFirst(t *testing.T) {
	scenario(t, `"directTools":["read"]`, ``, func(r *fixture) {
		r.Start()
		r.expect("connected 1, idle 0")
		r.expectTools(r.Tools(Caller{}), "a__read a__drop a__wait")
		r.expectTools(r.search("send").Tools, "b__send")
	})
}

func TestACallByNameListsOnlyTheServerThatFits(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.mustCall("b__send")
		r.expect("idle 0, connected 1")
	})
}

func TestSelectListsOnlyTheServersThatItNames(t *testing.T) {
	for query, want := range map[string][2]string{
		"select:b:send":       {"b__send", "idle 0, connected 1"},
		"select:b__send":      {"b__send", "idle 0, connected 1"},
		"select:mcp__b__send": {"b__send", "idle 0, connected 1"},
		"select:B.Send":       {"b__send", "idle 0, connected 1"},
		"select:b:nothing":    {"", "idle 0, connected 1"},
		"select:send":         {"b__send", "connected 1, connected 1"},
	} {
		scenario(t, ``, ``, func(r *fixture) {
			r.expectTools(r.search(query).Tools, want[0])
			r.expect(want[1])
		})
	}
}

func TestAStaleCacheIsServedAndThenRefreshed(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.warmCache()
		time.Sleep(7*24*time.Hour + time.Minute)
		r.stubs["b"].tools, r.stubs["b"].delay = []string{"post"}, 20*time.Second
		r.Start()
		r.expectTime(0, func() { r.expectTools(r.search("send").Tools, "b__send") })
		time.Sleep(21 * time.Second)
		r.expect("idle 1, idle 1")

		r.restart()
		r.Start()
		r.expectTools(r.search("post").Tools, "b__post")
		r.expect("idle 0, idle 0")
	})
}

func TestTheCacheFollowsTheDefinitionAndTheFolder(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.warmCache()
		r.configure(`{}`, `"args":["other"]`, `"lifecycle":"lazy"`)
		r.expectTools(r.Tools(Caller{}), "b__send")
		r.dirs.Project = r.t.TempDir()
		r.restart()
		r.expectTools(r.Tools(Caller{}), "")
	})
}

func TestASlowServerDelaysNoOther(t *testing.T) {
	scenario(t, `"directTools":true,"startupTimeoutMs":60000,"toolPrefix":"none"`, ``, func(r *fixture) {
		r.stubs["a"].delay = 30 * time.Second
		r.expectTime(0, func() {
			r.Start()
			r.mustCall("b__send")
		})
		r.expectTime(StartupWait, func() {
			text := r.search("send").Answer(nil)
			if !strings.Contains(text, "b__send") || !strings.Contains(text, `"a" is still starting`) {
				r.t.Errorf("the search says %q", text)
			}
		})
		r.expectTime(0, func() { r.search("send") })
		r.expectTime(30*time.Second-StartupWait, func() { r.expectTools(r.search("drop").Tools, "drop") })
	})
}

func TestListChangesAreFollowed(t *testing.T) {
	scenario(t, ``, eager, func(r *fixture) {
		r.Start()
		r.expect("idle 0, connected 1")
		b := r.stubs["b"]
		for _, tool := range []string{"post", "fax"} {
			b.change(func() { b.tools = []string{tool} })
			b.announcer()
			if tool == "post" {
				r.mustCall("b__post") // at once, before the change has been gathered
			}
			time.Sleep(time.Second)
			r.expectTools(r.Tools(Caller{}), "b__"+tool)
		}
		r.expectError("b:send", "no tool")
	})
}

func TestAnUpgradedServerIsListedAgainWhenItConnects(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.warmCache()
		r.stubs["b"].tools = []string{"send", "post"}
		r.Start()
		r.mustCall("b__send")
		r.expect("idle 0, connected 1")
		r.restart()
		r.expectTools(r.ToolsOf(Caller{}, "b"), "b__send b__post")
	})
}

func TestAServerThatHangsDelaysOnlyTheFirstSearches(t *testing.T) {
	scenario(t, ``, ``, func(r *fixture) {
		r.stubs["a"].delay = time.Hour
		r.expectTime(time.Minute, func() { r.search("zeppelin") })
		r.expectTime(0, func() { r.search("zeppelin") })
		time.Sleep(30 * time.Second)
		r.expectTime(retryWait, func() { r.search("zeppelin") })
	})
}

func TestANameThatTwoServersHaveDoesNotGoToTheQuicker(t *testing.T) {
	scenario(t, `"toolPrefix":"none"`, `"toolPrefix":"none"`, func(r *fixture) {
		r.stubs["b"].tools, r.stubs["b"].delay = []string{"drop"}, time.Second
		r.expectError("drop", "no tool")
	})
}
