package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// An app is one run: its streams, and the flags that several commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	agentDir, projectDir string
	json                 bool
	mcpConfig            string
	approve, noApprove   bool
}

func (a *app) addDirFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.agentDir, "agent-dir", "", "Pi's agent `directory` (default $PI_CODING_AGENT_DIR or ~/.pi/agent)")
	flags.StringVarP(&a.projectDir, "directory", "C", "", "the project's `directory` (default the working directory)")
	cobra.CheckErr(root.MarkPersistentFlagDirname("agent-dir"))
	cobra.CheckErr(root.MarkPersistentFlagDirname("directory"))
}

// withJSON gives --json to a command that reports.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// withWorkspace gives its flags to a command that reads servers, policies or agents.
func (a *app) withWorkspace(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVar(&a.mcpConfig, "mcp-config", "", "read this `file` in place of the agent directory's mcp.json")
	flags.BoolVar(&a.approve, "approve", false, "treat the project as trusted")
	flags.BoolVar(&a.noApprove, "no-approve", false, "treat the project as not trusted, whatever else says so")
	return cmd
}

// workspace returns what the shared flags select.
func (a *app) workspace() (*workspace.Workspace, error) {
	if a.approve && workspace.Env(os.Environ()).InModelShell() {
		a.note("--approve does not count here, because a model's shell started this command")
		a.approve = false
	}
	ws, err := workspace.New(workspace.Options{
		AgentDir: a.agentDir, ProjectDir: a.projectDir, Approval: pi.FlagApproval(a.approve, a.noApprove), MCPConfig: a.mcpConfig,
	})
	if err != nil {
		return nil, err
	}
	if a.projectDir != "" {
		if info, err := os.Stat(ws.Project); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("-C %s: there is no such directory", a.projectDir)
		}
	}
	return ws, nil
}
