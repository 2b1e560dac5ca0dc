package subagents

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/agentfile"
)

// ExtensionName is the name under which the settings are stored.
const ExtensionName = "pi-tiered-subagents"

// Settings govern the subagents of a session.
type Settings struct {
	MaxConcurrent                     int
	DefaultMaxTurns                   int     // 0 for no limit
	DefaultTimeoutMinutes             int     // 0 for no limit
	DefaultMaxCost                    float64 // in dollars; 0 for no limit
	SessionMaxCost                    float64 // in dollars, for all of a session's subagents; 0 for no limit
	WrapUpTurns                       int
	ConsumedSessionRetentionMinutes   int
	UnconsumedSessionRetentionMinutes int
	AbortAllOnInterrupt               bool
	MidRunUpdates                     bool
	Routing                           string // [RouteAll], [RouteReadOnly] or [RouteOff]
	AgentsMayExceedParent             bool   // an agent's list may name tools that the parent was denied
	ClaudeAgents                      bool   // Claude Code's folders of agents are read too
	ExcludedExtensionPackages         []string
	PromptInheritance                 map[string]Inheritance // by provider
	FamilyProfiles                    map[string]Profile     // the declared ones; see [Profiles]
}

// Inheritance says how much of the system prompt a child gets.
type Inheritance string

// The kinds of inheritance.
const (
	Full     Inheritance = "full"     // Pi's own prompt with the user's additions; the default
	Portable Inheritance = "portable" // only what the user wrote
)

// The largest values that settings and definitions accept.
const (
	mostTurns   = 10000
	mostMinutes = 14 * 24 * 60
	mostDollars = 10000
)

// SettingsOptions says whose settings to use. The zero value means Pi's agent directory
// and the working directory.
type SettingsOptions = adapter.Options

// A Store loads and saves the settings, with the methods of [adapter.Adapter].
// It is safe for concurrent use.
type Store struct{ *adapter.Adapter[Settings] }

// OpenSettings returns the store. It reads nothing yet.
func OpenSettings(options SettingsOptions) (Store, error) {
	opened, err := adapter.Open(ExtensionName, declare, options)
	return Store{opened}, err
}

func declare(s *Settings) []adapter.Setting {
	return []adapter.Setting{
		adapter.Int{
			ID: "maxConcurrent", Into: &s.MaxConcurrent, Default: 4, Min: 1, Max: 1024,
			Label: "Subagents at once", Description: "Foreground and background together; the rest queue in order",
		},
		adapter.Int{
			ID: "defaultMaxTurns", Into: &s.DefaultMaxTurns, Min: 0, Max: mostTurns,
			Label: "Turn limit", Description: "Unless the agent sets its own; 0 is no limit, and 1 counts as 2",
			Refine: usableTurns,
		},
		adapter.Int{
			ID: "defaultTimeoutMinutes", Into: &s.DefaultTimeoutMinutes, Min: 0, Max: mostMinutes,
			Label: "Time limit (minutes)", Description: "Unless the agent sets its own; 0 is no limit",
		},
		adapter.Float{
			ID: "defaultMaxCost", Into: &s.DefaultMaxCost, Min: 0, Max: mostDollars,
			Label: "Cost limit (dollars)", Description: "For each subagent, unless the agent sets its own; 0 is no limit",
		},
		adapter.Float{
			ID: "sessionMaxCost", Into: &s.SessionMaxCost, Min: 0, Max: mostDollars,
			Label: "Session cost limit (dollars)", Description: "For all the subagents of a session together; 0 is no limit",
		},
		adapter.Int{
			ID: "wrapUpTurns", Into: &s.WrapUpTurns, Default: 2, Min: 1, Max: 1000,
			Label: "Wrap-up turns", Description: "With this many turns left, a subagent is told to finish",
		},
		adapter.Int{
			ID: "consumedSessionRetentionMinutes", Into: &s.ConsumedSessionRetentionMinutes, Default: 10, Min: 1, Max: mostMinutes,
			Label: "Keep finished runs (minutes)", Description: "How long a subagent can be resumed after the parent has read its result",
		},
		adapter.Int{
			ID: "unconsumedSessionRetentionMinutes", Into: &s.UnconsumedSessionRetentionMinutes, Default: 720, Min: 1, Max: mostMinutes,
			Label: "Keep unread runs (minutes)", Description: "How long a subagent is kept while the parent has not read its result",
		},
		adapter.Bool{
			ID: "abortAllOnInterrupt", Into: &s.AbortAllOnInterrupt, Default: true,
			Label: "Interrupt stops all", Description: "Esc stops background subagents as well as foreground ones",
		},
		adapter.Bool{
			ID: "midRunUpdates", Into: &s.MidRunUpdates, Default: true,
			Label: "Mid-run updates", Description: "A background subagent may send the parent a message before it ends",
		},
		adapter.Choice{
			ID: "routing", Into: &s.Routing, Default: RouteAll, Values: []string{RouteAll, RouteReadOnly, RouteOff},
			Label: "Model routing", Description: "Which agents get a model that suits their job; the others keep the parent's",
		},
		adapter.Bool{
			ID:          "agentsMayExceedParent",
			Into:        &s.AgentsMayExceedParent,
			GlobalOnly:  true,
			Label:       "Agents may exceed the parent",
			Description: "An agent gets the tools that its file lists, even those that the parent was denied",
		},
		adapter.Bool{
			ID: "claudeAgents", Into: &s.ClaudeAgents, GlobalOnly: true,
			Label: "Claude Code's agents", Description: "Also read ~/.claude/agents and a trusted project's .claude/agents",
		},
		adapter.JSON[[]string]{ID: "excludedExtensionPackages", Into: &s.ExcludedExtensionPackages, Refine: refinePackages},
		adapter.JSON[map[string]Inheritance]{ID: "promptInheritance", Into: &s.PromptInheritance, Refine: refineInheritance},
		adapter.Entries[Profile]{ID: "familyProfiles", Into: &s.FamilyProfiles, Refine: refineProfile},
	}
}

// usableTurns raises a limit of 1, which would leave no turn in which to answer.
func usableTurns(limit int) (int, error) {
	if limit == 1 {
		return 2, nil
	}
	return limit, nil
}

func refinePackages(sources []string) ([]string, error) { return agentfile.Distinct(sources), nil }

func refineInheritance(byProvider map[string]Inheritance) (map[string]Inheritance, error) {
	for _, provider := range slices.Sorted(maps.Keys(byProvider)) {
		if kind := byProvider[provider]; kind != Full && kind != Portable {
			return nil, fmt.Errorf("%s: must be %q or %q, not %q", provider, Full, Portable, kind)
		}
	}
	return byProvider, nil
}

func refineProfile(family string, profile Profile) (Profile, error) {
	if strings.TrimSpace(family) == "" {
		return profile, errors.New("a family needs a name")
	}
	profile.Tiers = slices.Clone(profile.Tiers)
	for i, tier := range profile.Tiers {
		if tier.Role == "" || tier.Role == tier.Class {
			profile.Tiers[i].Role = tier.Class
			profile.Tiers[i].Class = ""
		}
	}
	return profile, profile.validate()
}
