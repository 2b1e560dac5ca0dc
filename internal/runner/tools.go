package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
)

// chooseTools has package toolset decide the run's extensions and tools, and tells the user what is missing.
func (r *Runner) chooseTools(ctx context.Context, p *plan, parent Parent, settings settings) error {
	from := parent.Tools
	from.MayExceed = settings.AgentsMayExceedParent
	extensions, notes := toolset.ChooseExtensions(p.agent, settings.exclusions, parent.Extensions, &from)
	p.extensions = extensions
	p.notes = append(p.notes, notes...)

	resolve := func(serversToList []string) (err error) {
		if !from.Args.NoMCP {
			from.Gateway, from.Unlisted = r.options.MCPTools(ctx, p.agent.ID, serversToList)
		}
		p.tools, err = toolset.Resolve(p.agent, from)
		return err
	}
	err := resolve(nil)
	if err == nil && len(p.tools.Unlisted) > 0 { // The cache is cold.
		err = resolve(p.tools.Unlisted)
	}
	if err != nil {
		return err
	}

	if unenforced := toolset.UnenforcedRules(p.agent, extensions); unenforced != nil && p.tools.HasOtherThanMCP() {
		return *unenforced
	}

	var missing []string
	if len(from.Gateway) > 0 && len(p.tools.Unlisted) > 0 {
		missing = append(missing, fmt.Sprintf("the agent %s names tools of MCP servers that cannot be reached: "+
			"%s; `extension-settings mcp tools` says why",
			p.agent.ID, strings.Join(p.tools.Unlisted, ", ")))
	}
	if len(p.tools.Withheld) > 0 {
		missing = append(missing, fmt.Sprintf("the agent %s does not get %s, because a subagent is held to its parent's tools and mode; "+
			"the user's setting agentsMayExceedParent lifts that for the tools that an agent lists", p.agent.ID, listFiles(p.tools.Withheld)))
	}
	if len(missing) > 0 && len(p.tools.Active) == 0 {
		return errors.New(strings.Join(missing, "; "))
	}
	if p.agent.Shipped && len(p.agent.Tools) > 0 && len(p.tools.Active) == 0 {
		return fmt.Errorf("the agent %s needs %s, and this Pi has none of them", p.agent.ID, listFiles(p.agent.Tools))
	}
	p.notes = append(p.notes, missing...)
	if len(p.tools.Unknown) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("the agent %s names tools that do not exist here: %s",
			p.agent.ID, strings.Join(p.tools.Unknown, ", ")))
	}

	own := []string{"ask_parent"}
	if p.spec.CanNotify {
		own = append(own, "notify_parent")
	}
	p.spec.Options = p.tools.Options(own...)
	p.spec.Extensions = []string{}
	for _, extension := range extensions {
		p.spec.Extensions = append(p.spec.Extensions, extension.Path)
	}
	return nil
}

// UnusedExtensions returns the paths of the loaded extensions that do nothing for the run.
func (run *Run) UnusedExtensions(loaded []toolset.Instance) []string {
	unused := []string{}
	for _, instance := range loaded {
		i := slices.IndexFunc(run.plan.extensions, func(x toolset.Extension) bool { return x.Path == instance.Path })
		if i >= 0 && !run.plan.tools.Uses(run.plan.extensions[i], instance) {
			unused = append(unused, instance.Path)
		}
	}
	return unused
}

// CheckTool refuses a tool that the run may not have. It is for a tool that was
// registered only in the child, or only after its launch.
func (run *Run) CheckTool(tool toolset.Tool) error {
	if !run.plan.tools.Allows(tool) {
		return fmt.Errorf("the agent %s may not use the tool %s", run.plan.agent.ID, tool.Name)
	}
	return nil
}

// MayWrite reports whether the run may come by a tool that changes something, as a shell does.
func (run *Run) MayWrite() bool { return run.plan.tools.Writes }

// Restrictions returns what the run is forbidden of MCP tools.
func (run *Run) Restrictions() []*policy.Restriction { return run.plan.tools.Restrictions() }
