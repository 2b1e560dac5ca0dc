// Package trust defines how a program says whether the user trusts a project.
// Packages settingsstore, adapter, subagents and mcpperm each have these names
// too, so a program need not import it.
package trust

// An Approval says how to tell whether the project is trusted.
type Approval int

const (
	// AsSaved follows the decision that Pi saved in trust.json.
	AsSaved Approval = iota
	// Approved trusts the project, as Pi's --approve does.
	Approved
	// NotApproved does not trust the project, as with Pi's --no-approve.
	NotApproved
)
