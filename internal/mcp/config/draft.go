package config

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A draft is a server while its entries are being read.
type draft struct {
	reader
	Server

	prefix    names.PrefixMode
	idleIsSet bool
	transport Transport // as "type" names it
	keys      []string  // that the definition and its adjustments set
}

// readDefinition starts a draft from an entry with a command or a URL.
func readDefinition(e entry, ws *workspace.Workspace) *draft {
	d := &draft{Server: Server{Name: e.Key, Enabled: true, ExposeResources: true, Origin: e.origin(), OfProject: e.file.Project != "" || e.local}}
	if e.file.Project != "" && e.file.Project != ws.Project {
		ws = ws.At(e.file.Project, pi.Approved) // A parent's entry means the files of its own folder.
	}
	d.entry = e.Value
	d.connection = connection{ws: ws, dialect: e.file.dialect}
	d.connection.CleanEnv = e.file.dialect.layout == codexTOML
	if e.Key == "" {
		d.fail(e.Value, "it has no name", "give it one")
	}
	for _, v := range d.object(e.Value) {
		d.keys = append(d.keys, v.Key)
		if !d.readExposure(v) && !d.readBehaviour(v, e.file.dialect) && !d.readProgram(v) && !d.readRemote(v) {
			d.readOther(v, e.file.dialect)
		}
	}
	if e.file.dialect.layout == codexTOML {
		d.readCodexApprovals(e)
	}
	d.chooseTransport(e.Value)
	d.checkPlaceholders(e.Value)
	return d
}

// adjust applies an entry with neither, and returns the keys that it may not
// set. Nothing that it sets can send the server's secrets anywhere else.
func (d *draft) adjust(e entry) (ignored []jsonfile.Value) {
	d.AdjustedBy = append(d.AdjustedBy, e.origin())
	d.forgetReplaced(e.Value)
	for _, v := range d.object(e.Value) {
		d.keys = append(d.keys, v.Key)
		switch fromProject := e.file.Project != ""; {
		case isComment(v.Key), d.readExposure(v):
		case e.file.dialect.layout == codexTOML && isCodexApprovalKey(v.Key):
			d.readCodexApprovals(e)
		case fromProject || !d.readBehaviour(v, e.file.dialect):
			ignored = append(ignored, v)
		}
	}
	return ignored
}

// forgetReplaced lets an adjustment in one dialect replace what the definition
// said in the other.
func (d *draft) forgetReplaced(adjustment jsonfile.Value) {
	for _, v := range members(adjustment) {
		switch v.Key {
		case "enabled", "disabled":
			d.Enabled = true
		case "exposure":
			d.tools.allDirect = false
			d.tools.direct = policy.List{}
		case "directTools":
			if d.tools.exposure == Direct {
				d.tools.exposure = ""
			}
		}
	}
}

// readExposure and its siblings report whether they know the key.
func (d *draft) readExposure(v jsonfile.Value) bool {
	switch tools := &d.tools; v.Key {
	case "enabled":
		d.switchOffIf(!d.flag(v), ruleAt(v.Key, v))
	case "disabled":
		d.switchOffIf(d.flag(v), ruleAt(v.Key, v))
	case "description":
		d.Description = d.text(v)
	case "toolPrefix":
		d.prefix = d.prefixMode(v)
	case "exposeResources":
		d.ExposeResources = d.flag(v)
		tools.resourcesAt = ruleAt(v.Key, v)
	case "exposure":
		tools.exposure = d.exposure(v)
		tools.exposureAt = ruleAt(v.Key, v)
	case "toolExposure":
		d.readToolExposure(v)
	case "directTools":
		var some []string
		tools.allDirect = false
		if v.Str != "search" {
			tools.allDirect, some = d.allOrSome(v)
		}
		tools.direct = policy.NewList(some...)
	case "includeTools", "enabled_tools":
		only := d.only(v)
		if v.Key != "includeTools" || len(v.Items()) > 0 { // To the adapter an empty list is no filter. To Codex it is one.
			tools.restrict(only)
		}
	case "excludeTools", "disabled_tools", "disabledTools":
		tools.restrict(d.rules(v, policy.Deny))
	case "approveTools":
		tools.restrict(d.approvals(v))
	default:
		return false
	}
	return true
}

func (d *draft) readToolExposure(v jsonfile.Value) {
	tools := &d.tools
	tools.overrides = nil
	tools.byName = map[string]Exposure{}
	tools.overridesAt = map[string]policy.Rule{}
	tools.written = v.Raw
	for _, tool := range d.object(v) {
		exposure := d.exposure(tool)
		tools.byName[tool.Key] = exposure
		tools.overridesAt[tool.Key] = ruleAt(v.Key, tool)
		if names.HasWildcard(tool.Key) {
			tools.overrides = append(tools.overrides, override{tool.Key, exposure})
		}
	}
}

// switchOffIf switches the server off, and notes which line did that.
func (d *draft) switchOffIf(off bool, at policy.Rule) {
	if off {
		d.Enabled = false
		d.tools.offAt = at
	}
}

func (r *reader) exposure(v jsonfile.Value) Exposure {
	if v.Str == "codemode-deferred" {
		return codemode
	}
	return oneOf(r, v, Direct, Deferred, codemode, Hidden)
}

func (d *draft) readBehaviour(v jsonfile.Value, from dialect) bool {
	switch v.Key {
	case "lifecycle":
		d.Lifecycle = oneOf(&d.reader, v, Lazy, Eager, KeepAlive, LazyKeepAlive)
	case "idleTimeout":
		d.IdleTimeout = d.duration(v, time.Minute)
		d.idleIsSet = true
	case "startupTimeoutMs", "startup_timeout_ms":
		d.StartupTimeout = d.duration(v, time.Millisecond)
	case "startup_timeout_sec":
		d.StartupTimeout = d.duration(v, time.Second)
	case "requestTimeoutMs":
		d.RequestTimeout = d.duration(v, time.Millisecond)
	case "tool_timeout_sec":
		d.RequestTimeout = d.duration(v, time.Second)
	case "timeout":
		if from.startupTimeout {
			d.StartupTimeout = d.timeout(v, from)
		} else {
			d.RequestTimeout = d.timeout(v, from)
		}
	case "protocol", "protocolVersion":
		switch version := oneOf(&d.reader, v, "auto", "legacy", "2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"); version {
		case "auto", "legacy", "2026-07-28":
			d.Stateless = version == "2026-07-28"
			d.ProtocolVersion = ""
		default:
			d.Stateless = false
			d.ProtocolVersion = version
		}
	default:
		return false
	}
	return true
}

// timeout reads the one key whose unit depends on the program.
func (r *reader) timeout(v jsonfile.Value, from dialect) time.Duration {
	switch {
	case !from.milliseconds:
		return r.duration(v, time.Second)
	case v.Num >= 1000:
		return r.duration(v, time.Millisecond)
	}
	return 0 // seconds after all, or a form that only that program knows
}

// finish fills in what the entries left to the settings and the defaults.
func (d *draft) finish(settings *Settings) *Server {
	s := d.Server
	s.Prefix = cmp.Or(d.prefix, settings.prefix).Of(s.Name)
	s.TOON = settings.toonAll || slices.Contains(settings.toonServers, s.Name)
	if !s.ExposeResources { // Pi's own MCP would read them all the same.
		s.tools.restrict(s.tools.resourcesAt.Each(policy.Deny, s.Name+":"+policy.ReadResource))
	}

	s.Lifecycle = cmp.Or(s.Lifecycle, Lazy)
	switch {
	case s.Lifecycle == LazyKeepAlive:
		s.Lifecycle = Lazy
		s.IdleTimeout = 0
	case s.Lifecycle == KeepAlive:
		s.IdleTimeout = 0
	case s.Lifecycle == Lazy && !d.idleIsSet:
		s.IdleTimeout = settings.idleTimeout
	}
	s.RequestTimeout = cmp.Or(s.RequestTimeout, settings.requestTimeout, defaultRequestTimeout)
	s.StartupTimeout = cmp.Or(s.StartupTimeout, defaultStartupTimeout)
	if s.Lifecycle == Lazy {
		// Somebody is waiting for this very server, which may first have to download itself.
		s.StartupTimeout = max(s.StartupTimeout, s.RequestTimeout, defaultRequestTimeout)
	}
	s.redact = sync.OnceValue(s.redactor)
	s.scriptFolders = sync.OnceValue(s.readScriptFolders)
	return &s
}
