package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

func (a *app) mcpImportCommand() *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:   "import [SOURCE...]",
		Short: "Use other programs' servers too",
		Long: `Use other programs' servers too, with their restrictions. Their files are only read, now and whenever they change.
With no source, it imports every program that has a server which you do not have yet.
The sources are ` + strings.Join(config.ImportNames(), ", ") + ".",
		ValidArgs: config.ImportNames(),
		Args:      cobra.ArbitraryArgs,
		RunE:      func(_ *cobra.Command, sources []string) error { return a.importServers(sources, inProject) },
	}
	addProjectFlag(cmd, &inProject)
	return a.withWorkspace(cmd)
}

func (a *app) importServers(sources []string, inProject bool) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	cfg := config.Load(ws)
	if len(sources) == 0 {
		sources = cfg.Importable()
	}
	if len(sources) == 0 {
		a.say("No other program has a server here that you do not have already.")
		return nil
	}
	file, err := cfg.AddImports(sources, inProject)
	if err != nil {
		return err
	}
	cfg = config.Load(ws)
	a.warnAll(cfg.Problems)
	for _, source := range sources {
		a.say("%s imports %s.", file, source)
		imported := slices.DeleteFunc(slices.Clone(cfg.Servers), func(s *config.Server) bool { return s.Origin.Import != source })
		if len(imported) == 0 {
			a.say("It adds no server here.")
		}
		for _, s := range imported {
			a.sayWhatCarriedOver(s)
		}
	}
	if allows := cfg.ClaudeAllows(); len(allows) > 0 && slices.Contains(sources, "claude-code") {
		a.say("Claude Code runs these without asking. To allow them here too:")
		for _, pattern := range allows {
			a.say("  %s mcp allow %s", programName, printable.ShellArgument(pattern))
		}
	}
	return nil
}

func (a *app) sayWhatCarriedOver(s *config.Server) {
	a.say("  %s (%s)", s.Name, s.Origin)
	if !s.Enabled {
		a.say("    off because of %s", s.OffAt())
	}
	for _, rule := range s.RestrictingRules() {
		switch {
		case rule.Action == policy.Deny && rule.Pattern == "*" && !s.AllHidden():
			a.say("    limited to some tools by %s", rule)
		case rule.Action == policy.Deny:
			a.say("    hidden by %s", rule)
		case rule.Reason != "":
			a.say("    asked about because of %s; it cannot be carried over", rule)
		default:
			a.say("    asked about because of %s", rule)
		}
	}
}
