package authz

// This file is about a process that a model has started from its shell. Pi tells
// such a process which session it belongs to, and does not tell one that the person starts with "!".

import (
	"encoding/json"
	"path/filepath"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	sessionFileVariable = "PI_SESSION_FILE"
	// A Pi that was started from a model's shell replaces Pi's variables for its own
	// shell. Its bridge keeps the earlier session files in this list.
	outerSessionsVariable = "EXTENSION_SETTINGS_OUTER_SESSIONS"

	shellRulesVersion = 1
)

// shellRules are the rules of a subagent, saved beside its conversation.
type shellRules struct {
	Version      int                   `json:"version"`
	Agent        string                `json:"agent"`
	Restrictions []*policy.Restriction `json:"restrictions"`
}

func shellRulesFile(conversation string) textfile.File {
	return textfile.File{Path: conversation + ".rules", Private: true}
}

// SaveShellRules puts the programs that a subagent starts from its shell under the subagent's rules.
func SaveShellRules(conversation string, subagent policy.Caller) error {
	content, err := json.Marshal(shellRules{shellRulesVersion, subagent.Agent, subagent.Restrictions})
	if err != nil {
		return err
	}
	return shellRulesFile(conversation).Write(string(content))
}

// readShellRules returns the rules of each subagent whose shell this process descends from.
func readShellRules(env workspace.Env) []shellRules {
	var all []shellRules
	for _, conversation := range append(filepath.SplitList(env.Get(outerSessionsVariable)), env.Get(sessionFileVariable)) {
		if conversation == "" {
			continue
		}
		file := shellRulesFile(conversation)
		document, err := jsonfile.Read(file)
		if err == nil && !document.Exists() {
			continue // The session is not a subagent's.
		}
		var rules shellRules
		if err != nil || document.Root().Decode(&rules) != nil || rules.Version != shellRulesVersion {
			unread := policy.Rule{Key: "subagent", Scope: policy.Agent, File: file.Path, Reason: "the subagent's rules cannot be read"}
			rules = shellRules{Restrictions: []*policy.Restriction{policy.NewRestriction(unread.Each(policy.Deny, "*")...)}}
		}
		all = append(all, rules)
	}
	return all
}

// IgnoreAnswers is for a process whose questions would be answered by a model. Its callers have nobody to ask.
func (a *Authorizer) IgnoreAnswers() { a.ignoresAnswers = true }

// underShellRules returns the caller as it counts in this process.
func (a *Authorizer) underShellRules(caller Caller) Caller {
	if a.workspace.Env.InModelShell() && a.workspace.Env.Get(sessionFileVariable) == "" { // Pi runs with --no-session.
		caller.NoSession = true
	}
	subagents := a.shellRules()
	if a.ignoresAnswers || len(subagents) > 0 {
		caller.Prompter = nil
		caller.Confirmed = false
	}
	for _, subagent := range subagents {
		caller = caller.Restricted(subagent.Restrictions...)
		if caller.Agent == "" {
			caller.Agent = subagent.Agent
		} else {
			caller.ClaimedAgents = append([]string{subagent.Agent}, caller.ClaimedAgents...)
		}
	}
	return caller
}
