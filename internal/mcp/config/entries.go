package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// mergeEntries makes a server of the entries of one name. The first good
// definition counts; the entries before it that define nothing adjust it. The
// mentions are the same entries, and also the entries of files that only restrict.
//
// A bad definition that was written for Pi keeps its name all the same: a slip
// in a project's "db" must not put the user's production "db" in its place.
func (c *Config) mergeEntries(entries, mentions []entry) *Server {
	entries = c.withAdaptersOrder(entries)
	var adjustments []entry
	for i, e := range entries {
		if e.IsObject() && !defines(e.Value) {
			adjustments = append(adjustments, e)
			continue
		}
		d := readDefinition(e, c.options.Workspace)
		if len(d.errors) > 0 {
			c.skip(e, d.errors[0])
			if e.file.dialect.ours {
				return nil
			}
			continue
		}
		c.keepIgnored(d, e)
		delete(c.unread, d.Name) // The restrictions of the entries that were skipped are read below.
		// Another program's switch comes first, so that one in mcp.json can overrule it.
		c.inheritSwitches(d, e, mentions)
		c.adjust(d, adjustments)
		c.restrict(d, e, mentions)
		c.inherit(d, mentions)
		if d.connection.startsGateway() {
			d.switchOffIf(true, ruleAt("an entry for the gateway itself", e.Value))
			d.OffBecause = "its command, since the gateway never starts itself"
		}
		for _, hidden := range entries[i+1:] {
			d.Overrides = append(d.Overrides, hidden.origin())
		}
		d.learned = c.options.learned
		return d.finish(&c.Settings)
	}
	if len(adjustments) == len(entries) {
		for _, e := range adjustments {
			c.skipAdjustment(e)
		}
	}
	return nil
}

// withAdaptersOrder puts the project's entries in pi-mcp-adapter's files before
// a definition in the user's mcp.json, as the adapter does.
func (c *Config) withAdaptersOrder(entries []entry) []entry {
	user := slices.IndexFunc(entries, func(e entry) bool { return e.file.importName == "" && e.file.Project == "" && defines(e.Value) })
	if user < 0 {
		return entries
	}
	ofProject := func(e entry) bool { return e.file.Project != "" && c.adapterReads(e.file) }
	later := entries[user:]
	first := slices.DeleteFunc(slices.Clone(later), func(e entry) bool { return !ofProject(e) })
	return slices.Concat(entries[:user], first, slices.DeleteFunc(slices.Clone(later), ofProject))
}

// adjust applies the adjustments, the one that wins last. One that is bad may
// have been meant to hide something, so it leaves the server off.
func (c *Config) adjust(d *draft, adjustments []entry) {
	var broken jsonfile.Value
	for _, e := range slices.Backward(adjustments) {
		for _, v := range d.adjust(e) {
			c.Problems = append(c.Problems, e.about("", v.Problem(
				fmt.Sprintf(`%q is ignored in an entry with no "command" or "url"`, v.Key),
				"define the whole server here, or set it in "+d.Origin.File)))
		}
		if len(d.errors) > 0 {
			c.Problems = append(c.Problems, e.about(" is off", d.errors[0]))
			broken = e.Value
			d.errors = nil
		}
	}
	if broken.Exists() {
		d.switchOffIf(true, ruleAt("an entry with a mistake", broken))
		c.noteUnread(broken, d.Name)
	}
}

// skipAdjustment reports an entry that has nothing to adjust. The user's own
// switch for an imported server is no fault where that server does not exist.
func (c *Config) skipAdjustment(e entry) {
	var trial draft
	if len(trial.adjust(e)) == 0 && len(members(e.Value)) > 0 && len(c.imports) > 0 && e.file.Path == c.options.userFile().Path {
		c.noteUnread(e.Value, e.Key)
		c.warnings = append(c.warnings, e.about("", e.Problem("no file defines it in this project, so this entry adjusts nothing", "remove it, unless another project has that server")))
		return
	}
	c.skip(e, e.Problem(`it has no "command" or "url", and no other file defines it`, "add one, or remove the entry"))
}

func (c *Config) keepIgnored(d *draft, e entry) {
	for _, note := range d.ignored {
		c.ignored = append(c.ignored, e.about("", note))
	}
}

func (c *Config) skip(e entry, why problem.Problem) {
	why = e.about(" is skipped", why)
	c.Problems = append(c.Problems, why)
	c.noteUnread(e.Value, e.Key)
	if _, known := c.skipped[e.Key]; !known {
		c.skipped[e.Key] = why
	}
}

// noteUnread keeps a server from running unasked if an entry that was not
// understood may restrict it. Pi's own MCP, or the adapter, may run it all the same.
func (c *Config) noteUnread(entry jsonfile.Value, server string) {
	for _, v := range members(entry) {
		key := strings.ToLower(v.Key)
		if key != "toolprefix" && key != "directtools" && (strings.Contains(key, "tool") || strings.Contains(key, "expos")) {
			c.unread[server] = new(v.Problem(fmt.Sprintf("%q is in an entry that is skipped", v.Key), "run extension-settings doctor, and correct the entry"))
		}
	}
}

// about names the server in a problem with its entry.
func (e entry) about(outcome string, p problem.Problem) problem.Problem {
	p.Message = fmt.Sprintf("server %q%s: %s", e.Key, outcome, p.Message)
	if e.file.dialect.excerpted() {
		p.Column = 0
	}
	return p
}
