package authz

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The call log is a folder of files with one JSON record a line. A session appends
// each record with one write, which the system does not mix with another's, so
// parallel sessions need no lock. Old entries go by whole files.
//
// A call that is sent has two records: its entry, written before it is sent, and
// its ending. Version 1 had no endings, and wrote the entry when the call ended.

const (
	logVersion = 2
	logFolder  = "call-log"
	logEnding  = ".jsonl"

	logLife     = 30 * 24 * time.Hour
	maxLogSize  = 64 << 20
	maxFileSize = 2 << 20

	// An entry keeps so many characters of a text, and about so many bytes of all arguments.
	longestText     = 300
	longestArgument = 4 << 10
)

// An Outcome says how a call ended.
type Outcome string

// The outcomes. The outcomes of a failure are also the error codes of the statistics.
const (
	Succeeded Outcome = "ok"
	Refused   Outcome = "refused"
	// Sent is for a call that is still running, or during which we were killed.
	Sent Outcome = "sent"
	// Forwarded is for a call that another extension sent, so that we did not see its end.
	Forwarded Outcome = "forwarded"

	ToolError         Outcome = "tool_error"
	CallFailed        Outcome = "call_failed"
	ServerUnavailable Outcome = "server_unavailable"
	SignInNeeded      Outcome = "auth_required"
	TimedOut          Outcome = "timeout"
	Cancelled         Outcome = "cancelled"
	NoSuchTool        Outcome = "no_such_tool"
)

// An Entry is one call in the log.
type Entry struct {
	Version int `json:"version"`
	// ID ties the entry of a call that was sent to its ending.
	ID      string    `json:"id,omitempty"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	Agent   string    `json:"agent"`
	Server  string    `json:"server"`
	Tool    string    `json:"tool"`
	// Arguments are without secrets, and clipped. They are null under pi --no-session.
	Arguments json.RawMessage `json:"arguments"`
	Allowed   bool            `json:"allowed"`
	// By is what decided: a rule's pattern, as in rule "db", or another [policy.Decider].
	By      string  `json:"by"`
	Outcome Outcome `json:"outcome"`
	// Reason says why a call was refused. It is empty in entries of version 1.
	Reason string `json:"reason,omitempty"`
	MS     int64  `json:"ms"`
}

// The reasons for a refusal.
const (
	deniedByRule    = "a rule denies it"
	declinedByUser  = "the user said no"
	nobodyToAsk     = "nobody was there to ask"
	endedUnanswered = "it was cancelled before the user answered"
)

// Decider is By for a person. It tells a rule that asked in vain from one that denied.
func (e Entry) Decider() string {
	if e.Reason == nobodyToAsk || e.Reason == endedUnanswered {
		return e.By + "; " + e.Reason
	}
	return e.By
}

// An ending completes the entry with the same ID.
type ending struct {
	Version int     `json:"version"`
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	MS      int64   `json:"ms"`
}

// A Permit is a call that may go ahead.
type Permit struct {
	Decision policy.Decision

	authorizer *Authorizer
	config     *config.Config
	caller     Caller
	call       policy.Call
	began      time.Time

	// id and toolEnded are set by Start.
	id        string
	toolEnded func()
}

// Start logs the call, which is about to be sent. redact removes the secrets that only the connection knows.
func (p *Permit) Start(redact func(string) string) {
	if p.id != "" {
		return
	}
	p.id = strconv.FormatUint(rand.Uint64(), 36)
	p.toolEnded = p.authorizer.watch.start(false)
	if p.config.Settings.CallLog {
		p.authorizer.log.append(p.entry(Sent, redact))
	}
}

// Finish logs how the call ended. Looking for tools is no call, and is logged only if it was refused.
func (p *Permit) Finish(outcome Outcome) {
	if p.id != "" {
		p.toolEnded()
	}
	switch {
	case !p.config.Settings.CallLog:
	case p.id != "":
		p.authorizer.log.append(ending{logVersion, p.id, outcome, time.Since(p.began).Milliseconds()})
	case p.Decision.Tool != "":
		p.authorizer.log.append(p.entry(outcome, nil))
	}
}

func (p *Permit) refuse(err error) {
	if !p.config.Settings.CallLog {
		return
	}
	entry := p.entry(Refused, nil)
	_, isRefusal := errors.AsType[*policy.Refusal](err)
	switch {
	case !isRefusal:
		entry.Reason = endedUnanswered
	case p.Decision.By == policy.ByUser:
		entry.Reason = declinedByUser
	case p.Decision.Action == policy.Ask:
		entry.Reason = nobodyToAsk
	default:
		entry.Reason = deniedByRule
	}
	p.authorizer.log.append(entry)
}

func (p *Permit) entry(outcome Outcome, redact func(string) string) Entry {
	d := p.Decision
	entry := Entry{
		Version: logVersion,
		ID:      p.id,
		Time:    p.began.UTC().Truncate(time.Millisecond),
		Project: p.authorizer.workspace.Project,
		Agent:   p.caller.Agent,
		Server:  printable.Truncate(d.Server, longestText),
		Tool:    printable.Truncate(d.Tool, longestText),
		Allowed: outcome != Refused && d.Action == policy.Allow,
		By:      string(d.By),
		Outcome: outcome,
		MS:      time.Since(p.began).Milliseconds(),
	}
	if d.By == policy.ByRule && d.Rule != nil {
		entry.By += " " + strconv.Quote(d.Rule.Pattern)
	}
	if p.call.Arguments != nil && !p.caller.NoSession {
		m := masker{ofConnection: redact, ofServers: p.authorizer.log.redactorFor(p.config), room: longestArgument}
		entry.Arguments = []byte(m.value(gjson.Parse(rawjson.String(p.call.Arguments))))
	}
	return entry
}
