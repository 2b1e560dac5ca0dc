package pi

import (
	"path/filepath"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// An Approval says how to tell whether the project is approved.
type Approval int

const (
	// AsSaved follows the decision that Pi saved in trust.json.
	AsSaved Approval = iota
	// Approved is --approve, or Pi's word that its user trusts the project.
	Approved
	// NotApproved is --no-approve, or Pi's word that its user does not.
	NotApproved
)

// FlagApproval returns what --approve and --no-approve ask for.
func FlagApproval(approve, noApprove bool) Approval {
	switch {
	case noApprove:
		return NotApproved
	case approve:
		return Approved
	}
	return AsSaved
}

// SessionApproval turns what a running Pi says into an approval. Pi also calls
// a project trusted when it found nothing there to ask about, such as one with
// only .pi/agents or .mcp.json. Then nobody has decided, unless in trust.json.
func SessionApproval(trusted, piHadToDecide bool) Approval {
	switch {
	case !trusted:
		return NotApproved
	case piHadToDecide:
		return Approved
	}
	return AsSaved
}

// A Verdict says whether the project is approved, and why.
type Verdict struct {
	Approved bool
	// Reason completes "the project is (not) approved: ".
	Reason string
	// Problem is set if trust.json is malformed. Nothing is approved then.
	Problem *problem.Problem
}

// HowToApprove is the next step wherever a project's file was skipped.
const HowToApprove = "approve the project with /trust in Pi, or pass --approve"

// Trust tells whether a project is approved. It is safe for concurrent use.
type Trust struct {
	approval Approval
	saved    *textfile.Cache[Verdict]
}

// NewTrust returns the trust in the project of dirs. It reads nothing yet.
func NewTrust(dirs Dirs, approval Approval) *Trust {
	return &Trust{approval: approval, saved: jsonfile.NewCache(dirs.Global("trust.json"), dirs.savedVerdict)}
}

// Verdict returns the answer as it stands now, at the cost of one stat at most.
func (t *Trust) Verdict() Verdict {
	switch t.approval {
	case Approved:
		return Verdict{Approved: true, Reason: "it was approved for this run"}
	case NotApproved:
		return Verdict{Reason: "approval was declined for this run"}
	default:
		return t.saved.Get()
	}
}

// Approved is short for Verdict().Approved.
func (t *Trust) Approved() bool { return t.Verdict().Approved }

// savedVerdict follows the closest entry for the project's real path or a parent.
func (d Dirs) savedVerdict(saved *jsonfile.Document, err error) Verdict {
	if err != nil {
		return Verdict{Reason: saved.Path() + " cannot be read", Problem: new(problem.From(err))}
	}
	folder := d.Project
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	for ; ; folder = filepath.Dir(folder) {
		if entry := saved.Get(folder); entry.IsBool() {
			return Verdict{Approved: entry.Bool(), Reason: saved.Path() + " says so for " + folder}
		}
		if folder == filepath.Dir(folder) {
			return Verdict{Reason: saved.Path() + " has no entry for it, and trust given for one Pi session cannot be seen from outside"}
		}
	}
}
