package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// Restrictions add up. One entry defines a server, but every entry of that name
// restricts it: one that is overridden or skipped, one in a parent folder, and
// one in a project that is not trusted. Each entry is read alone, so no entry
// can lift what another says.

// restrict gives a server the restrictions of every entry that mentions it, and
// the approveTools of every file's settings.
func (c *Config) restrict(d *draft, definition entry, mentions []entry) {
	d.tools.restrictions = nil
	var ownApprovals []*file
	for _, e := range mentions {
		alone := readRestrictions(e)
		d.tools.restrictions = append(d.tools.restrictions, alone.tools.restrictions...)
		if hidden := alone.tools.hiddenByExposure(d.Name); hidden != nil {
			d.tools.hidden = append(d.tools.hidden, hidden)
		}
		if !alone.ExposeResources {
			d.ExposeResources = false
			d.tools.resourcesAt = alone.tools.resourcesAt
		}
		inEffect := e.origin() == definition.origin() || slices.Contains(d.AdjustedBy, e.origin())
		if inEffect && e.Get("approveTools").Exists() && !e.Get("approveTools").IsNull() {
			ownApprovals = append(ownApprovals, e.file)
		}
		if inEffect { // Its mistakes and its switch have been dealt with.
			continue
		}
		if len(alone.errors) > 0 {
			c.unread[d.Name] = &alone.errors[0]
			c.ignored = append(c.ignored, e.about(" is asked about", alone.errors[0]))
		}
		if !alone.Enabled && c.keepsOff(d, definition, e) {
			d.keepOff(alone.tools.offAt)
		}
	}
	for _, f := range c.files {
		// An entry's approveTools replaces the setting of its own file, and of no other.
		if !slices.Contains(ownApprovals, f) {
			d.tools.restrict(f.approvals)
		}
	}
}

// readRestrictions returns a draft with only what the entry forbids or wants asked about.
func readRestrictions(e entry) *draft {
	d := &draft{Server: Server{Name: e.Key, Enabled: true, ExposeResources: true}}
	for _, v := range members(e.Value) {
		switch {
		case e.file.dialect.layout == geminiSettings && v.Key == "includeTools" && v.IsArray() && len(v.Items()) == 0:
			d.tools.restrict(ruleAt(v.Key, v).Each(policy.Deny, "*")) // For Pi, an empty list is no list.
		case isRestrictionKey(v.Key):
			d.readExposure(v)
		case v.Key == "directTools" && v.IsArray(): // Beside "exposure": "hidden", it names the exceptions.
			d.readExposure(v)
		case v.Key == "tools" && v.IsArray(): // as GitHub Copilot writes it
			d.tools.restrict(d.only(v))
		case e.file.dialect.layout == codexTOML && isCodexApprovalKey(v.Key):
		case mayRestrict(v):
			d.tools.restrict(untranslated(v.Key, v, "*"))
		}
	}
	if e.file.dialect.layout == codexTOML {
		d.readCodexApprovals(e)
	}
	return d
}

const toolLists = "includeTools excludeTools approveTools enabled_tools disabled_tools disabledTools"

func isRestrictionKey(key string) bool {
	return slices.Contains(strings.Fields(toolLists+" enabled disabled exposure toolExposure exposeResources"), key)
}

// mayRestrict reports whether a key that we do not read may restrict the server in the program that does.
func mayRestrict(v jsonfile.Value) bool {
	harmless := []string{"directTools", "toolPrefix", "tool_timeout_sec", "supports_parallel_tool_calls"}
	isEmpty := v.Raw == "false" || (v.IsArray() || v.IsObject()) && len(v.Items())+len(v.Members()) == 0
	if isEmpty || isComment(v.Key) || slices.Contains(harmless, v.Key) {
		return false
	}
	key := strings.ToLower(v.Key)
	for word := range strings.FieldsSeq("tools sandbox deny denied block exclu restrict permission approval readonly read_only") {
		if strings.Contains(key, word) && !spelling.Resembles(v.Key, "directTools") {
			return true
		}
	}
	return slices.ContainsFunc(strings.Fields(toolLists+" disabled"), func(known string) bool { return spelling.Resembles(v.Key, known) })
}

const untranslatedReason = "it cannot be carried over, so the calls that it may restrict are asked about"

// untranslated returns asks in the place of a restriction that only its own program can apply.
func untranslated(key string, v jsonfile.Value, patterns ...string) []policy.Rule {
	at := ruleAt(key, v)
	at.Reason = untranslatedReason
	return at.Each(policy.Ask, patterns...)
}

// keepsOff reports whether an entry that is not in effect still switches the server off.
func (c *Config) keepsOff(d *draft, definition, e entry) bool {
	// Codex, OpenCode and pi-mcp-adapter merge a name's entries key by key.
	merged := c.shareProgram(definition.file, e.file) || c.adapterReads(definition.file) && c.adapterReads(e.file)
	if !c.counts(e.file) {
		return merged || e.file.dialect.ours
	}
	// In pi-mcp-adapter, its own file overrides the mcp.json beside it.
	isAdapters := e.file.dialect.ours && e.file.importName == adapter
	overrides := isAdapters && (e.file.Project != "" || definition.file.Project == "")
	switched := slices.Contains(d.keys, "enabled") || slices.Contains(d.keys, "disabled")
	return merged && (overrides || !switched)
}

// keepOff switches the server off so that mcp enable does not switch it on.
func (d *draft) keepOff(at policy.Rule) {
	d.switchOffIf(true, at)
	d.OffBecause = Origin{File: at.File, Line: at.Line}.String()
}

// settingsApprovals returns the approveTools among a file's settings. One that
// is mistyped asks about every tool.
func settingsApprovals(root jsonfile.Value) []policy.Rule {
	var rules []policy.Rule
	for _, v := range members(root.Get("settings")) {
		if !spelling.Resembles(v.Key, "approveTools") || v.Raw == "false" {
			continue
		}
		var r reader
		approvals := r.approvals(v)
		if len(r.errors) > 0 || v.Key != "approveTools" {
			approvals = ruleAt(v.Key, v).Each(policy.Ask, "*")
		}
		rules = append(rules, approvals...)
	}
	return rules
}

// RestrictingRules returns the denies and asks on the server's tools, in every
// file. It leaves out the rules that are about other servers.
func (s *Server) RestrictingRules() []policy.Rule {
	var rules []policy.Rule
	for _, restriction := range s.Restrictions() {
		for _, rule := range restriction.Rules() {
			if rule.Action != policy.Allow && mayConcern(rule, s.Name) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// untranslatedNotes says why tools are asked about that no rule asks about.
func (s *Server) untranslatedNotes() []problem.Problem {
	var notes []problem.Problem
	for _, rule := range s.RestrictingRules() {
		if rule.Reason == untranslatedReason {
			notes = append(notes, problem.Problem{
				File: rule.File, Line: rule.Line,
				Message: fmt.Sprintf("server %q may be restricted by %q; %s", s.Name, rule.Key, rule.Reason),
				Next:    "to end the questions, write rules that do its job and remove it there",
			})
		}
	}
	return slices.Compact(notes)
}

// OffAt returns the key, file and line that switch the server off.
func (s *Server) OffAt() policy.Rule { return s.tools.offAt.Each(policy.Deny, "*")[0] }
