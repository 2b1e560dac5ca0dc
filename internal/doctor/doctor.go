// Package doctor gathers every package's problems with the user's files. It
// changes nothing and starts nothing.
package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Severity says whether a finding needs fixing.
type Severity string

const (
	// Problem is for something that does not work as it was written.
	Problem Severity = "problem"
	// Note is for something that may well be intended.
	Note Severity = "note"
)

// A Finding is one thing worth telling the user.
type Finding struct {
	Severity Severity `json:"severity"`
	problem.Problem
}

// Examine returns the findings in a workspace, each once.
func Examine(ws *workspace.Workspace) []Finding {
	e := &examination{Workspace: ws, findings: []Finding{}, seen: map[problem.Problem]bool{}}
	e.checkTrust()
	e.checkBridge()
	e.checkSettings()
	e.checkPolicies()
	e.checkServers()
	e.checkSubagents()
	e.checkWorktrees()
	return e.findings
}

type examination struct {
	*workspace.Workspace
	findings []Finding
	// seen keeps a file that several packages read from being reported twice.
	seen map[problem.Problem]bool
}

func (e *examination) report(severity Severity, problems ...problem.Problem) {
	for _, p := range problems {
		if !e.seen[p] {
			e.seen[p] = true
			e.findings = append(e.findings, Finding{severity, p})
		}
	}
}

func (e *examination) checkTrust() {
	if p := e.SavedTrust().Problem; p != nil {
		e.report(Problem, *p)
	}
}

func (e *examination) checkBridge() {
	problems, notes := bridge.Examine(e.Workspace)
	e.report(Problem, problems...)
	e.report(Note, notes...)
}
