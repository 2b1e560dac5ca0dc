package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	defaultIdleTimeout    = 10 * time.Minute
	defaultStartupTimeout = 30 * time.Second
	defaultRequestTimeout = time.Minute
	defaultFlushDelay     = 750 * time.Millisecond
	defaultStatsPath      = ".pi/mcp-tool-stats.json"
	defaultMaxBytes       = 50 << 10
	defaultMaxLines       = 2000
)

// Settings are the options that belong to no single server. The others are part of
// each [Server].
type Settings struct {
	Guard Guard
	// Stats is nil unless captureStats is on.
	Stats *Stats
	// AutoEnableCodemode lets a server's exposure switch on Pi's codemode tool.
	AutoEnableCodemode bool
	// CallLog says to record every call. Only the user's own mcp.json can clear it.
	CallLog bool

	prefix         names.PrefixMode
	idleTimeout    time.Duration
	requestTimeout time.Duration
	toonAll        bool
	toonServers    []string
}

// A Guard limits the text that a model gets from one call. The zero Guard is off.
type Guard struct {
	MaxBytes, MaxLines int
	// BytesSet and LinesSet say that the limit is the user's own, and so holds for small results too.
	BytesSet, LinesSet bool
}

// Stats says where and when to save the counts of calls.
type Stats struct {
	File       textfile.File
	FlushDelay time.Duration
}

// StatsFile returns the file that holds the counts, or would if they were captured.
func (c *Config) StatsFile() textfile.File {
	if c.Settings.Stats != nil {
		return c.Settings.Stats.File
	}
	return c.options.InProject(defaultStatsPath)
}

// readSettings lets each key of a file replace what an earlier file said. A
// bad value replaces nothing.
func (c *Config) readSettings(f *file) {
	var r reader
	if v := f.root.Get("autoEnableCodemode"); v.Exists() {
		c.Settings.AutoEnableCodemode = r.flag(v)
	}
	for _, v := range r.object(f.root.Get("settings")) {
		before := c.Settings
		failures := len(r.errors)
		c.readSetting(&r, v, f)
		if len(r.errors) == failures {
			continue
		}
		c.Settings = before
		if spelling.Resembles(v.Key, "approveTools") {
			r.errors[failures].Message += ", so every tool is asked about"
		}
	}
	c.Problems = append(c.Problems, r.errors...)
	c.ignored = append(c.ignored, r.ignored...)
}

func (c *Config) readSetting(r *reader, v jsonfile.Value, f *file) {
	switch s := &c.Settings; v.Key {
	case "toolPrefix":
		s.prefix = r.prefixMode(v)
	case "idleTimeout":
		s.idleTimeout = r.duration(v, time.Minute)
	case "requestTimeoutMs":
		s.requestTimeout = r.duration(v, time.Millisecond)
	case "approveTools":
		r.approvals(v) // It is only checked here, since the lists of all files count.
	case "toonEncode":
		s.toonAll, s.toonServers = r.allOrSome(v)
	case "outputGuard":
		s.Guard = r.guard(v)
	case "captureStats":
		s.Stats = r.stats(v, c.options.Workspace, f.Project != "")
	case "callLog":
		if f.Path == c.options.userFile().Path {
			s.CallLog = r.flag(v)
		} else {
			r.fail(v, `"callLog" is ignored outside your own mcp.json`, "set it in "+c.options.userFile().Path)
		}
	case "directTools":
		r.note(v, `there is no global "directTools", so it has no effect`, `set "directTools" on each server`)
	case "autoAuth", "sampling", "samplingAutoApprove", "elicitation", "scriptMode", "jev", "trace", "authRequiredMessage",
		"oauthCredentialStore", "oauthDir", "hostConfigDiscovery", "ancestorConfigRoots", "agentPluginPaths",
		"disableProxyTool", "namespaceProxyTools", "freezeDirectTools", "strictDirectToolArguments", "directToolResultDetails",
		"warnOnLargeDirectTools", "showStatusIcon", "mcpFooterStatus", "notifyOnStartupConnect", "toolResultRendering", "collapsedResultLines":
		c.warnings = append(c.warnings, v.Problem(fmt.Sprintf("only pi-mcp-adapter reads %q", v.Key), "remove it, unless you still use that"))
	default:
		r.unknown(v, settingKeys)
	}
}

// on reads a setting that is true, false, or an object of details.
func (r *reader) on(v jsonfile.Value) bool {
	return v.IsObject() || r.expect(v, v.IsBool(), "true, false or an object") && v.Bool()
}

func (r *reader) guard(setting jsonfile.Value) Guard {
	if !r.on(setting) {
		return Guard{}
	}
	var g Guard
	for _, v := range members(setting) {
		switch v.Key {
		case "maxBytes":
			g.MaxBytes = int(r.number(v))
		case "maxLines":
			g.MaxLines = int(r.number(v))
		default:
			r.unknown(v, "maxBytes maxLines")
		}
	}
	return Guard{
		MaxBytes: cmp.Or(g.MaxBytes, defaultMaxBytes), BytesSet: g.MaxBytes != 0,
		MaxLines: cmp.Or(g.MaxLines, defaultMaxLines), LinesSet: g.MaxLines != 0,
	}
}

func (r *reader) stats(setting jsonfile.Value, ws *workspace.Workspace, fromProject bool) *Stats {
	if !r.on(setting) {
		return nil
	}
	stats := &Stats{File: ws.InProject(defaultStatsPath), FlushDelay: defaultFlushDelay}
	for _, v := range members(setting) {
		switch v.Key {
		case "path":
			stats.File = statsFile(ws, cmp.Or(r.text(v), defaultStatsPath))
			if fromProject && stats.File.Project == "" {
				r.fail(v, `a project's "path" for statistics leads out of the project`, "choose a path within it")
			}
		case "flushDelayMs":
			stats.FlushDelay = r.duration(v, time.Millisecond)
		default:
			r.unknown(v, "path flushDelayMs")
		}
	}
	stats.File = ws.ForWriting(stats.File)
	return stats
}

func statsFile(ws *workspace.Workspace, path string) textfile.File {
	path = fromFolder(ws.Project, ws.Env.ExpandHome(path))
	if inside, err := filepath.Rel(ws.Project, path); err == nil && filepath.IsLocal(inside) {
		return ws.InProject(inside)
	}
	return textfile.File{Path: path}
}

// fromFolder makes a path absolute.
func fromFolder(folder, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}
