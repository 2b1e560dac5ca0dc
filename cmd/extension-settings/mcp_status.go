package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

func (a *app) statusCommand() *cobra.Command {
	return a.withJSON(a.gatewayCommand(&cobra.Command{
		Use:   "status [SERVER...]",
		Short: "Connect to the servers, and show the state and the last errors of each",
		Long: `Connect to the servers, and show the state and the last errors of each.

A server that is switched off, hidden or denied is not started. The exit status is 1 if
a server fails or needs a sign-in, or if something in mcp.json was skipped.`,
		ValidArgsFunction: a.completeFromCache(serverNames),
	}, a.showStatus))
}

type serverStatus struct {
	Name  string     `json:"name"`
	State pool.State `json:"state"`
	Tools int        `json:"tools"`
	// Error says why the server cannot be used now.
	Error string `json:"error,omitempty"`
	// LastFailedCall is the latest in the call log, from any project.
	LastFailedCall *failedCall `json:"lastFailedCall,omitempty"`
}

type failedCall struct {
	Time    time.Time     `json:"time"`
	Tool    string        `json:"tool"`
	Outcome authz.Outcome `json:"outcome"`
}

func (a *app) showStatus(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, servers []string) error {
	cfg := g.Config()
	for _, name := range servers {
		if _, err := cfg.Server(name); err != nil {
			return err
		}
	}
	statuses := []serverStatus{}
	for _, status := range g.Statuses(caller) {
		if len(servers) == 0 || slices.Contains(servers, status.Server.Name) {
			statuses = append(statuses, serverStatus{Name: status.Server.Name, State: status.State})
		}
	}

	busy := a.showBusy(g)
	var all sync.WaitGroup
	for i := range statuses {
		all.Go(func() { statuses[i].connect(ctx, g, caller) })
	}
	all.Wait()
	busy.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}

	if err := a.printStatuses(statuses); err != nil {
		return err
	}
	failed := slices.ContainsFunc(statuses, func(status serverStatus) bool { return status.Error != "" })
	skipped := len(servers) == 0 && len(cfg.Problems) > 0
	if failed || skipped {
		return errNo
	}
	return nil
}

func (s *serverStatus) connect(ctx context.Context, g *gateway.Gateway, caller gateway.Caller) {
	s.LastFailedCall = lastFailedCall(g, s.Name)
	if !gateway.Reachable(s.State) {
		return
	}
	err := g.Reconnect(ctx, caller, s.Name)
	switch {
	case err == nil:
		s.State = pool.Connected
		s.Tools = len(g.ToolsOf(caller, s.Name))
		return
	case errors.Is(err, client.ErrSignIn):
		s.State = pool.NeedsSignIn
	default:
		s.State = pool.Failed
	}
	s.Error = err.Error()
}

func lastFailedCall(g *gateway.Gateway, server string) *failedCall {
	const searchedCalls = 200
	// A line that cannot be read is for mcp log to report.
	entries, _ := authz.ReadLog(g.Authorizer().Workspace().Dirs, authz.LogFilter{Server: server, Limit: searchedCalls})
	failures := []authz.Outcome{authz.ToolError, authz.CallFailed, authz.ServerUnavailable, authz.SignInNeeded, authz.TimedOut}
	for _, entry := range slices.Backward(entries) {
		if slices.Contains(failures, entry.Outcome) {
			return &failedCall{Time: entry.Time, Tool: entry.Tool, Outcome: entry.Outcome}
		}
	}
	return nil
}

func (a *app) printStatuses(statuses []serverStatus) error {
	switch {
	case a.json:
		return a.printJSON(statuses)
	case len(statuses) == 0:
		a.note("there are no servers; add one with %s mcp add", programName)
		return nil
	}
	rows := [][]string{{"SERVER", "STATE", "TOOLS", "LAST FAILED CALL"}}
	var errs strings.Builder
	for _, status := range statuses {
		row := []string{status.Name, string(status.State), "-", "-"}
		if status.State == pool.Connected {
			row[2] = strconv.Itoa(status.Tools)
		}
		if call := status.LastFailedCall; call != nil {
			row[3] = fmt.Sprintf("%s: %s, %s", call.Tool, call.Outcome, call.Time.Local().Format("Jan 2 15:04"))
		}
		rows = append(rows, row)
		if status.Error != "" {
			errs.WriteString("\n" + printable.Block(status.Error) + "\n")
		}
	}
	if err := a.printTable(rows); err != nil {
		return err
	}
	_, err := fmt.Fprint(a.stdout, errs.String())
	return err
}
