package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/host"
	"github.com/extensionsettings/extension-settings/internal/proc"
)

// hostCommand is for the bridge alone. An installed bridge of any release runs
// "host --plan --agent-dir DIR" to be upgraded, so that much must never change.
func (a *app) hostCommand() *cobra.Command {
	var plan bool
	var origin string
	cmd := &cobra.Command{
		Use:    "host",
		Short:  "Serve the bridge inside Pi",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if plan {
				return a.printPlan(cmd, bridge.Origin(origin))
			}
			// A write to a Pi that was killed must not end the host, which has its subagents' work to save.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			ctx, release := proc.WhileParentLives(ctx)
			defer release()
			in, restore := proc.TuneForRelay(a.stdin, a.stdout)
			defer restore()
			return host.Serve(ctx, a.agentDir, in, a.stdout)
		},
	}
	cmd.Flags().BoolVar(&plan, "plan", false, "read Pi's arguments as JSON, and print what to attach")
	cmd.Flags().StringVar(&origin, "origin", string(bridge.FromInstall), "the copy of the bridge that asks for the plan")
	return cmd
}

func (a *app) printPlan(cmd *cobra.Command, origin bridge.Origin) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	var piArgs []string
	if err := json.NewDecoder(a.stdin).Decode(&piArgs); err != nil {
		return fmt.Errorf("reading Pi's arguments: %w", err)
	}
	plan, err := host.MakePlan(cmd.Context(), ws.Dirs, origin, piArgs)
	if err != nil {
		return err
	}
	return json.NewEncoder(a.stdout).Encode(plan)
}
