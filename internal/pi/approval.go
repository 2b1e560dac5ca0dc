package pi

import "github.com/extensionsettings/extension-settings/settingsstore/trust"

// An Approval says how to tell whether the project is trusted. See [trust.Approval].
type Approval = trust.Approval

// The ways to tell whether the project is trusted.
const (
	AsSaved     = trust.AsSaved // by Pi's trust.json
	Approved    = trust.Approved
	NotApproved = trust.NotApproved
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
