package subagents

import "github.com/extensionsettings/extension-settings/settingsstore/trust"

// An Approval says how to tell whether the project is trusted. See [trust.Approval].
type Approval = trust.Approval

// The ways to tell whether the project is trusted.
const (
	AsSaved     = trust.AsSaved // by Pi's trust.json
	Approved    = trust.Approved
	NotApproved = trust.NotApproved
)
