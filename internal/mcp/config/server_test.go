package config

import (
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func TestToolPrefix(t *testing.T) {
	for _, c := range []struct{ settings, entry, want string }{
		{``, ``, "my_mcp"},
		{`"toolPrefix": "server"`, ``, "my_mcp"},
		{`"toolPrefix": "short"`, ``, "my"},
		{`"toolPrefix": "none"`, ``, ""},
		{`"toolPrefix": "none"`, `"toolPrefix": "mcp"`, "mcp__my_mcp"},
	} {
		assert.Equal(t, withServer(t, c.settings, `"command": "x",`+c.entry).server("my-mcp").Prefix, c.want, c.settings+c.entry)
	}
	for name, want := range map[string]string{"playwright-MCP": "playwright", "jetbrains-index": "jetbrains_index", "-mcp": "_mcp", "mcp-x": "mcp_x"} {
		assert.Equal(t, names.PrefixShort.Of(name), want, name)
	}
}

func TestLifecyclesAndTimeLimits(t *testing.T) {
	type times struct {
		Lifecycle              Lifecycle
		Idle, Startup, Request time.Duration
	}
	const s, m = time.Second, time.Minute
	for _, c := range []struct {
		settings, entry string
		want            times
	}{
		{``, ``, times{Lazy, 10 * m, m, m}},
		{`"idleTimeout": 30`, ``, times{Lazy, 30 * m, m, m}},
		{`"idleTimeout": 0`, ``, times{Lazy, 0, m, m}},
		{`"idleTimeout": 0`, `"idleTimeout": 0.5`, times{Lazy, 30 * s, m, m}},
		{`"idleTimeout": 30`, `"idleTimeout": 0`, times{Lazy, 0, m, m}},
		{`"idleTimeout": 30`, `"lifecycle": "eager"`, times{Eager, 0, 30 * s, m}},
		{``, `"lifecycle": "eager", "idleTimeout": 1, "startupTimeoutMs": 5000`, times{Eager, m, 5 * s, m}},
		{``, `"lifecycle": "keep-alive", "idleTimeout": 1`, times{KeepAlive, 0, 30 * s, m}},
		{``, `"lifecycle": "lazy-keep-alive"`, times{Lazy, 0, m, m}},
		{``, `"startupTimeoutMs": 5`, times{Lazy, 10 * m, m, m}},
		{`"requestTimeoutMs": 2000`, ``, times{Lazy, 10 * m, m, 2 * s}},
		{`"requestTimeoutMs": 2000`, `"timeout": "30"`, times{Lazy, 10 * m, m, 30 * s}},
		{``, `"requestTimeoutMs": 240000`, times{Lazy, 10 * m, 4 * m, 4 * m}},
		{`"idleTimeout": 1e300`, ``, times{Lazy, largest * time.Millisecond, m, m}},
	} {
		got := withServer(t, c.settings, `"command": "x",`+c.entry).server("my-mcp")
		assert.Equal(t, times{got.Lifecycle, got.IdleTimeout, got.StartupTimeout, got.RequestTimeout}, c.want, c.settings+" "+c.entry)
	}
}

func TestTransport(t *testing.T) {
	for entry, want := range map[string]Transport{
		`"command": "x"`:                                      Stdio,
		`"command": "x", "type": "local"`:                     Stdio,
		`"command": "x", "url": null`:                         Stdio,
		`"command": "x", "url": "http://h", "type": "stdio"`:  Stdio,
		`"command": "x", "url": "http://h", "type": "remote"`: HTTP,
		`"url": "http://h/sse"`:                               HTTP,
		`"url": "http://h", "type": "streamableHttp"`:         HTTP,
		`"url": "http://h", "type": "Streamable_HTTP"`:        HTTP,
		`"url": "http://h", "type": "stdio"`:                  HTTP,
		`"url": "http://h", "transport": "SSE"`:               SSE,
	} {
		assert.Equal(t, withServer(t, "", entry).server("my-mcp").Transport, want, entry)
	}
}

func TestExposure(t *testing.T) {
	tools := []string{"get_a", "get_b", "del.a"}
	const d, s, h = Direct, Deferred, Hidden
	for entry, want := range map[string][]Exposure{
		``:                                       {s, s, s},
		`"directTools": true`:                    {d, d, d},
		`"directTools": false`:                   {s, s, s},
		`"directTools": "search"`:                {s, s, s},
		`"directTools": ["get_b"]`:               {s, d, s},
		`"excludeTools": ["get_a"]`:              {h, s, s},
		`"excludeTools": ["my_mcp__get_a"]`:      {h, s, s},
		`"excludeTools": ["my__get_a"]`:          {h, s, s},
		`"excludeTools": ["my-mcp_del_a"]`:       {s, s, h},
		`"excludeTools": ["mcp__my_mcp__get_?"]`: {h, h, s},
		`"excludeTools": ["other_get_a", "get"]`: {s, s, s},
		`"includeTools": []`:                     {s, s, s},
		`"enabled_tools": []`:                    {h, h, h},
		`"exposure": "direct"`:                   {d, d, d},
		`"exposure": "codemode-deferred"`:        {s, s, s},
		`"exposure": "hidden"`:                   {h, h, h},

		`"directTools": true, "includeTools": ["get_*"], "excludeTools": ["get_b"]`:                      {d, h, h},
		`"exposure": "hidden", "toolExposure": {"get_*": "codemode", "g*": "hidden", "get_b": "direct"}`: {s, d, h},
		`"excludeTools": ["z", "get_b", "y*", "a", "d?l*", "b"]`:                                         {s, h, h},
		`"directTools": ["*"], "toolExposure": {"del*": "hidden"}`:                                       {d, d, h},
	} {
		server := withServer(t, `"toolPrefix": "none"`, `"command": "x",`+entry).server("my-mcp")
		got, count := []Exposure{}, map[Exposure]int{}
		for _, tool := range tools {
			got = append(got, server.Exposure(tool))
			count[server.Exposure(tool)]++
		}
		assert.Equal(t, got, want, entry)
		assert.Equal(t, server.HasDirectTools(), count[Direct] > 0, entry+": has direct tools")
		assert.Equal(t, server.AllHidden(), count[Hidden] == len(tools), entry+": all hidden")
	}
}

func TestApproveTools(t *testing.T) {
	for _, c := range []struct {
		settings, entry string
		want            bool
	}{
		{``, ``, false},
		{`"approveTools": true`, ``, true},
		{`"approveTools": ["my_mcp_delete_*"]`, ``, true},
		{`"approveTools": ["github_delete_*"]`, ``, false},
		{`"approveTools": true`, `"approveTools": false`, false},
		{``, `"approveTools": ["delete_*"]`, true},
	} {
		assert.Equal(t, alwaysAsks(withServer(t, c.settings, `"command": "x",`+c.entry).server("my-mcp"), "delete_repo"), c.want, c.settings+c.entry)
	}
}

func TestResultSettings(t *testing.T) {
	for settings, want := range map[string]bool{``: false, `"toonEncode": true`: true, `"toonEncode": ["my-mcp"]`: true, `"toonEncode": ["other"]`: false} {
		assert.Equal(t, withServer(t, settings, `"command": "x"`).server("my-mcp").TOON, want, settings)
	}
	for settings, want := range map[string]Guard{``: {51200, 2000, false, false}, `"outputGuard": false`: {}, `"outputGuard": {"maxLines": 7}`: {51200, 7, false, true}} {
		assert.Equal(t, withServer(t, settings, `"command": "x"`).load().Settings.Guard, want, settings)
	}
}

func TestCaptureStats(t *testing.T) {
	u := newUser(t, nil)
	inProject := func(name string) textfile.File { return u.workspace().ForWriting(u.Dirs.InProject(name)) }
	for setting, want := range map[string]*Stats{
		`false`: nil,
		`true`:  {inProject(".pi/mcp-tool-stats.json"), 750 * time.Millisecond},
		`{"path": ".pi/mcp-stats/jetbrains.json", "flushDelayMs": 500}`: {inProject(".pi/mcp-stats/jetbrains.json"), 500 * time.Millisecond},
		`{"path": "~/.pi/agent/calls.json", "flushDelayMs": 0}`:         {u.Dirs.Global("calls.json"), 0},
	} {
		u.Write(userFile, `{"settings": {"captureStats": `+setting+`}}`)
		assert.Equal(t, u.load().Settings.Stats, want, setting)
	}
	u.Write(userFile, `{}`)
	for _, path := range []string{"../out.json", "~/.bashrc", testbed.OnDrive("/etc/out.json", "/etc")} {
		u.Write(projectFile, `{"settings": {"captureStats": {"path": "`+path+`"}}}`)
		assert.Equal(t, u.load().Settings.Stats, nil, path)
		reported(t, u.load().Problems, "leads out of the project")
	}
}

func TestTargetShowsNoSecret(t *testing.T) {
	for entry, want := range map[string]string{
		`"url": "https://me:hunter2@h.test:8/s/hunter2?key=hunter2"`: "https://h.test:8",
		`"url": "hunter2"`:                    "",
		`"command": "run --key hunter2"`:      "run",
		`"command": "KEY=hunter2 run"`:        "",
		`"command": "x", "args": ["hunter2"]`: "x",
	} {
		assert.Equal(t, withServer(t, "", entry).server("my-mcp").Target(), want, entry)
	}
}

func TestHashFollowsWhatDecidesTheTools(t *testing.T) {
	u := newUser(t, nil)
	hash := func(entry string) string {
		u.Write(userFile, `{"mcpServers": {"a": {`+entry+`}}}`)
		return u.server("a").Hash()
	}
	const local, remote = `"command": "x", "args": ["${SET:-a}"], "env": {"K": "${TOKEN}", "C": "!touch ran"}`, `"url": "http://h"`
	first, firstRemote := hash(local), hash(remote)
	t.Setenv("TOKEN", "new")
	assert.Equal(t, hash(local+`, "directTools": true, "idleTimeout": 1`), first, "with a new token and exposure")
	seen := map[string]bool{first: true, hash(local + `, "cwd": "sub"`): true, hash(`"command": "x"`): true}
	t.Setenv("SET", "b")
	seen[hash(local)] = true
	u.Dirs.Project = u.Path("tmp")
	seen[hash(local)] = true
	assert.Equal(t, len(seen), 5, "different hashes")
	assert.Equal(t, hash(remote), firstRemote, "remote, in another project")
	u.Write(userFile, `{"mcpServers": {"twin": {`+remote+`}}}`)
	assert.Equal(t, u.server("twin").Hash() == firstRemote, false, "the same under another name")
	if u.exists("project/ran") {
		t.Error("hashing ran a command")
	}
}
