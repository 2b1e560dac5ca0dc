package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/subagents"
)

// parentTools are those by which a child could start children, ours or another extension's.
func parentTools() []string { return []string{"subagent", "get_subagent_result", "steer_subagent"} }

// anyMCPTool matches the names that Pi and the gateway give to MCP tools.
const anyMCPTool = "*__*"

// chooseTools resolves the agent's tools. On a cold cache, it first lists the
// servers whose tools the agent may name.
func (r *Runner) chooseTools(ctx context.Context, p *plan, parent Parent) (err error) {
	known := r.knownTools(ctx, p.agent.ID, parent, nil)
	p.tools, err = p.agent.ResolveTools(known)
	if err == nil && len(p.tools.Unlisted) > 0 {
		known = r.knownTools(ctx, p.agent.ID, parent, p.tools.Unlisted)
		p.tools, err = p.agent.ResolveTools(known)
	}
	if err != nil {
		return err
	}
	hasGateway := slices.ContainsFunc(known.Tools, func(t subagents.Tool) bool { return t.Name == names.SearchTool })
	if hasGateway && len(p.tools.Unlisted) > 0 {
		missing := fmt.Sprintf("the agent %s names tools of MCP servers that cannot be reached: %s; `extension-settings mcp tools` says why",
			p.agent.ID, strings.Join(p.tools.Unlisted, ", "))
		if len(p.tools.Active) == 0 {
			return errors.New(missing)
		}
		p.notes = append(p.notes, missing)
	}
	if len(p.tools.Unknown) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("the agent %s names tools that do not exist here: %s", p.agent.ID, strings.Join(p.tools.Unknown, ", ")))
	}
	p.specifyTools(known.Tools, parent)
	return nil
}

// knownTools adds what the gateway knows to the parent's tools.
func (r *Runner) knownTools(ctx context.Context, agent string, parent Parent, list []string) subagents.ParentTools {
	var known subagents.ParentTools
	if !parent.Flags.NoMCP {
		known = r.options.MCPTools(ctx, agent, list)
	}
	position := make(map[string]int, len(known.Tools))
	for i, tool := range known.Tools {
		position[tool.Name] = i
		known.Tools[i].Active = tool.Active && parent.DefaultTools
	}
	for _, tool := range parent.Tools {
		if i, ok := position[tool.Name]; ok {
			known.Tools[i].Active = tool.Active
			continue
		}
		// Under --tools, the parent has the gateway's tools by the names of Pi's own.
		if tool.Active && tool.Server == "" && strings.HasPrefix(tool.Name, names.PiPrefix) {
			for i, t := range known.Tools {
				known.Tools[i].Active = t.Active || t.Server != "" && policy.Names(tool.Name, names.Tool{Server: t.Server, Name: t.OriginalName})
			}
		}
		if !slices.Contains(parentTools(), tool.Name) {
			known.Tools = append(known.Tools, withOriginalName(tool))
		}
	}
	return known
}

// withOriginalName completes one of Pi's own MCP tools.
func withOriginalName(tool subagents.Tool) subagents.Tool {
	if tool.Server != "" {
		tool.OriginalName = names.ParsePiName(tool.Server, tool.Name).Tool
	}
	return tool
}

// specifyTools puts the toolset in Pi's terms. What the parent's command line
// excludes stays out.
func (p *plan) specifyTools(known []subagents.Tool, parent Parent) {
	own := []string{"ask_parent"}
	if p.spec.CanNotify {
		own = append(own, "notify_parent")
	}
	inherits := p.agent.Tools == nil || slices.Contains(p.agent.Tools, "*")
	reachesMCP := p.tools.ReachesMCP()
	allowed, allowsMCP := []string{}, reachesMCP || len(p.tools.Unlisted) > 0
	for _, tool := range known {
		if p.tools.Allows(tool) {
			allowed, allowsMCP = append(allowed, tool.Name), allowsMCP || tool.Server != ""
		}
	}

	spec := &p.spec
	spec.MCP = allowsMCP && !parent.Flags.NoMCP
	spec.ExcludeTools = slices.Concat(parentTools(), parent.Flags.ExcludeTools, p.tools.Excluded, withoutModifiers(p.agent.DisallowedTools))
	if !inherits || !parent.DefaultTools {
		spec.ActiveTools = slices.Concat(p.tools.Active, own)
	}
	parentList := withoutModifiers(parent.Flags.Tools)
	switch {
	case inherits && len(parentList) > 0:
		spec.Tools = names.AppendNew(parentList, slices.Concat(p.tools.Active, own)...)
		if slices.ContainsFunc(p.tools.Active, findsTools) { // The host keeps them within the parent's list.
			spec.Tools = append(spec.Tools, anyMCPTool)
		}
	case inherits && !p.agent.ReadOnly:
	case inherits, reachesMCP: // The list keeps out a tool that only the child registers, which may write.
		spec.Tools = slices.Concat(allowed, own, []string{anyMCPTool})
	default:
		// Pi's own MCP tools survive a list unless one of its entries starts like them.
		spec.Tools, spec.ActivateAll = slices.Concat(p.tools.Active, own, []string{names.PiPrefix}), true
	}
	if !inherits && len(p.tools.Unlisted) > 0 {
		// Pi's own MCP lists a server's tools only in the child.
		for _, name := range p.agent.Tools {
			name = names.PiPrefix + names.SanitizePattern(strings.ReplaceAll(strings.TrimPrefix(name, names.PiPrefix), ":", "__"))
			spec.Tools = append(spec.Tools, name, name+"__*")
		}
	}
}

// findsTools is true of the tools through which a model reaches MCP tools that Pi holds but has
// not activated. pi-mcp-adapter's "mcp" is not one: it calls the servers without Pi.
func findsTools(tool string) bool {
	return tool == names.SearchTool || tool == "tool_search" || tool == "codemode"
}

// withoutModifiers drops +name and -name, which only adjust the active tools.
func withoutModifiers(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return strings.IndexAny(name, "+-") == 0 })
}

// CheckTool refuses a tool that the agent's definition rules out. It is for one
// that was registered only in the child, or only after its launch.
func (run *Run) CheckTool(tool subagents.Tool) error {
	if !run.plan.tools.Allows(withOriginalName(tool)) {
		return fmt.Errorf("the agent %s may not use the tool %s", run.plan.agent.ID, tool.Name)
	}
	return nil
}

// Restrictions returns what the agent's definition forbids of MCP tools.
func (run *Run) Restrictions() []*policy.Restriction { return run.plan.tools.Restrictions() }
