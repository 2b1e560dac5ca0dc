package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/adapter"
)

// ExtensionName is the name under which the settings are stored.
const ExtensionName = "pi-tiered-subagents"

// Settings govern the runtime.
type Settings struct {
	MaxConcurrent                     int
	DefaultMaxTurns                   int     // 0 for no limit
	DefaultTimeoutMinutes             int     // 0 for no limit
	DefaultMaxCost                    float64 // in dollars; 0 for no limit
	WrapUpTurns                       int
	ConsumedSessionRetentionMinutes   int
	UnconsumedSessionRetentionMinutes int
	AbortAllOnInterrupt               bool
	MidRunUpdates                     bool
	ExcludedExtensionPackages         Exclusions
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

const (
	exclusionsID = "excludedExtensionPackages"
	mostTurns    = 10000
	mostMinutes  = int(LongestRetention / time.Minute)
	mostDollars  = 10000
	// LongestRetention is the most that either retention setting accepts.
	LongestRetention = 14 * 24 * time.Hour
)

// SettingsOptions say whose settings to use. The zero value means Pi's agent
// directory and the working directory.
type SettingsOptions = adapter.Options

// A Store loads and saves the settings. It is safe for concurrent use.
type Store struct{ *adapter.Adapter[Settings] }

// OpenSettings returns the store. It reads nothing yet.
func OpenSettings(options SettingsOptions) (Store, error) {
	opened, err := adapter.Open(ExtensionName, declare, options)
	return Store{opened}, err
}

// InForce returns the settings as they stand now. Their lists and maps are shared.
func (s Store) InForce() Settings {
	loaded := s.Load()
	settings := loaded.Values
	if loaded.Origin(exclusionsID) == adapter.Project {
		settings.ExcludedExtensionPackages.ByProject = true
		settings.ExcludedExtensionPackages.Global = s.LoadGlobal().Values.ExcludedExtensionPackages.Sources
	}
	return settings
}

func declare(s *Settings) []adapter.Setting {
	return []adapter.Setting{
		adapter.Int{
			ID: "maxConcurrent", Into: &s.MaxConcurrent, Default: 4, Min: 1, Max: 1024,
			Label: "Subagents at once", Description: "Foreground and background together; the rest queue in order",
		},
		adapter.Int{
			ID: "defaultMaxTurns", Into: &s.DefaultMaxTurns, Min: 0, Max: mostTurns,
			Label: "Turn limit", Description: "For a run that sets none of its own; 0 is no limit, and 1 counts as 2",
			Refine: func(turns int) (int, error) { return usableTurns(turns), nil },
		},
		adapter.Int{
			ID: "defaultTimeoutMinutes", Into: &s.DefaultTimeoutMinutes, Min: 0, Max: mostMinutes,
			Label: "Time limit (minutes)", Description: "For an agent that sets none of its own; 0 is no limit",
		},
		adapter.Float{
			ID: "defaultMaxCost", Into: &s.DefaultMaxCost, Min: 0, Max: mostDollars,
			Label: "Cost limit (dollars)", Description: "For an agent that sets none of its own; 0 is no limit",
		},
		adapter.Int{
			ID: "wrapUpTurns", Into: &s.WrapUpTurns, Default: 2, Min: 1, Max: 1000,
			Label: "Wrap-up turns", Description: "With this many turns left, a subagent is told to finish",
		},
		adapter.Int{
			ID: "consumedSessionRetentionMinutes", Into: &s.ConsumedSessionRetentionMinutes, Default: 10, Min: 1, Max: mostMinutes,
			Label: "Keep collected (minutes)", Description: "How long a subagent can be resumed after its result was collected",
		},
		adapter.Int{
			ID: "unconsumedSessionRetentionMinutes", Into: &s.UnconsumedSessionRetentionMinutes, Default: 720, Min: 1, Max: mostMinutes,
			Label: "Keep uncollected (minutes)", Description: "How long a subagent is kept while nobody has collected its result",
		},
		adapter.Bool{
			ID: "abortAllOnInterrupt", Into: &s.AbortAllOnInterrupt, Default: true,
			Label: "Interrupt stops all", Description: "Esc stops background subagents as well as foreground ones",
		},
		adapter.Bool{
			ID: "midRunUpdates", Into: &s.MidRunUpdates, Default: true,
			Label: "Mid-run updates", Description: "A background subagent may send the parent a message before it ends",
		},
		adapter.JSON[[]string]{ID: exclusionsID, Into: &s.ExcludedExtensionPackages.Sources, Refine: refinePackages},
		adapter.JSON[map[string]Inheritance]{ID: "promptInheritance", Into: &s.PromptInheritance, Refine: refineInheritance},
		adapter.Entries[Profile]{ID: "familyProfiles", Into: &s.FamilyProfiles, Refine: refineProfile},
	}
}

// usableTurns raises a limit of 1, which would leave no turn in which to answer.
func usableTurns(limit int) int {
	if limit == 1 {
		return 2
	}
	return limit
}

func refinePackages(sources []string) ([]string, error) { return distinct(sources), nil }

// distinct returns the trimmed, non-empty items in order, each once. It is never nil.
func distinct(items []string) []string {
	kept, seen := []string{}, map[string]bool{"": true}
	for _, item := range items {
		if item = strings.TrimSpace(item); !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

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
			profile.Tiers[i].Role, profile.Tiers[i].Class = tier.Class, ""
		}
	}
	return profile, profile.validate()
}

// TurnLimit returns the limit of a run whose request or agent set own, which
// may be nil. It is 0 for no limit.
func (s Settings) TurnLimit(own *int) int {
	if own == nil {
		return s.DefaultMaxTurns
	}
	return usableTurns(*own)
}

// TimeLimit returns how long a run of agent may take, or 0 for no limit. A
// request above zero can only lower the limit.
func (s Settings) TimeLimit(agent Agent, requested time.Duration) time.Duration {
	return lower(cmp.Or(agent.Timeout, time.Duration(s.DefaultTimeoutMinutes)*time.Minute), requested)
}

// CostLimit is [Settings.TimeLimit] for the dollars that a run may spend.
func (s Settings) CostLimit(agent Agent, requested float64) float64 {
	return lower(cmp.Or(agent.MaxCost, s.DefaultMaxCost), requested)
}

// lower returns the stricter of two limits, of which only those above zero count.
func lower[T time.Duration | float64](limit, requested T) T {
	if requested > 0 && (limit <= 0 || requested < limit) {
		return requested
	}
	return max(limit, 0)
}

// Retention returns how long a finished child's conversation is kept.
func (s Settings) Retention(collected bool) time.Duration {
	if collected {
		return time.Duration(s.ConsumedSessionRetentionMinutes) * time.Minute
	}
	return time.Duration(s.UnconsumedSessionRetentionMinutes) * time.Minute
}
