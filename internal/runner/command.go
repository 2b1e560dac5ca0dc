package runner

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/subagents"
)

// A commandLine starts a child Pi.
type commandLine []string

func (c *commandLine) set(flag string, on bool) {
	if on {
		*c = append(*c, flag)
	}
}

// each repeats flag for every value that is not empty.
func (c *commandLine) each(flag string, values ...string) {
	for _, value := range values {
		if value != "" {
			*c = append(*c, flag, value)
		}
	}
}

func (c *commandLine) list(flag string, values []string) { c.each(flag, strings.Join(values, ",")) }

func newCommandLine(parent Parent, route subagents.Route, approved bool) commandLine {
	c := commandLine(slices.DeleteFunc(slices.Clone(parent.Command), isEmbeddedScript))
	c.each("--mode", "rpc")
	c.each("--provider", route.Model.Provider)
	c.each("--model", route.Model.ID)
	c.each("--thinking", string(route.Thinking))
	c.set("--approve", approved)
	c.set("--no-approve", !approved)
	c.each("--system-prompt", parent.Flags.SystemPrompt)
	c.each("--append-system-prompt", parent.Flags.AppendSystemPrompt...)
	c.each("--skill", parent.Flags.Skills...)
	c.set("--no-skills", parent.Flags.NoSkills)
	c.set("--no-context-files", parent.Flags.NoContextFiles)
	// A child has no screen, and nobody types slash commands to it.
	return append(c, "--no-themes", "--no-prompt-templates")
}

// isEmbeddedScript is true of the script that a Pi compiled by Bun names as its
// first argument. It runs that by itself, and would take the name for a prompt.
func isEmbeddedScript(path string) bool {
	return strings.HasPrefix(path, "/$bunfs/") || strings.Contains(filepath.ToSlash(path), ":/~BUN/")
}

// parentTools are those by which a child could start children, ours or another extension's.
func parentTools() []string { return []string{"subagent", "get_subagent_result", "steer_subagent"} }

// giveTools gives the child the tools that were written, or the parent's if
// written is nil. What the parent's command line rules out stays out.
func (p *plan) giveTools(written []string, parent Parent) {
	own := []string{"ask_parent"}
	if p.brief.CanNotify {
		own = append(own, "notify_parent")
	}
	tools, excluded := written, slices.Concat(parentTools(), parent.Flags.ExcludeTools)
	switch {
	case written == nil:
		tools = p.inheritTools(parent, own)
	case slices.ContainsFunc(written, findsTools):
		p.command.list("--tools", slices.Concat(written, own, []string{mcpTools}))
	default:
		// Pi's own MCP tools survive a list unless one of its entries starts like them.
		p.command.list("--tools", slices.Concat(written, own, []string{"mcp__"}))
		p.brief.ActivateAll = true
	}
	p.command.list("--exclude-tools", excluded)
	if parent.Flags.NoMCP || written != nil && !slices.ContainsFunc(written, mayUseMCP) {
		p.command.set("--no-mcp", true)
	} else {
		p.command.each("--mcp-config", parent.MCPConfig)
	}
	p.writes = tools == nil || slices.ContainsFunc(tools, func(tool string) bool {
		return !subagents.ReadOnly(tool) && !slices.Contains(parent.ReadOnlyTools, tool)
	})
}

// inheritTools has the child know the tools that the parent knows, and start with
// its active ones, which it returns.
func (p *plan) inheritTools(parent Parent, own []string) []string {
	// A list of +name and -name only adjusts which tools are active.
	if allowed := parent.Flags.Tools; len(allowed) > 0 && strings.IndexAny(allowed[0], "+-") != 0 {
		p.command.list("--tools", slices.Concat(allowed, own))
	}
	active := slices.DeleteFunc(slices.Clone(parent.ActiveTools), func(tool string) bool { return slices.Contains(parentTools(), tool) })
	if active != nil {
		p.brief.ActiveTools = slices.Concat(active, own)
	}
	return active
}

// mcpTools matches the names that Pi and the gateway give to MCP tools.
const mcpTools = "*__*"

// findsTools is true of the tools through which a model reaches MCP tools that
// its list does not name.
func findsTools(tool string) bool {
	return tool == "ToolSearch" || tool == "tool_search" || tool == "codemode"
}

func mayUseMCP(tool string) bool {
	return !slices.Contains([]string{"read", "grep", "find", "ls", "bash", "powershell", "edit", "write"}, tool)
}

// giveExtensions gives the child the bridge, which holds the MCP gate and which
// no exclusion reaches, and then the parent's other extensions.
func (p *plan) giveExtensions(exclusions subagents.Exclusions, parent Parent) {
	kept, dropped, spared := exclusions.Apply(parent.Extensions)
	p.command.each("--extension", parent.Bridge)
	p.command.set("--no-extensions", len(dropped) > 0 || parent.Flags.NoExtensions)
	if len(dropped) == 0 {
		p.command.each("--extension", parent.Flags.Extensions...)
	} else {
		// Pi has no flag that leaves one package out, so all the others are named.
		for _, extension := range kept {
			p.command.each("--extension", extension.Path)
		}
	}
	if exclusions.ByProject && len(exclusions.Sources) > 0 {
		p.notes = append(p.notes, "this project's excludedExtensionPackages names "+strings.Join(exclusions.Sources, ", "))
	}
	if len(spared) > 0 {
		p.notes = append(p.notes, "a project cannot exclude the permission extension, so subagents keep "+strings.Join(spared, ", "))
	}
}
