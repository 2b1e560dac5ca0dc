package runner

import (
	"fmt"
	"slices"
	"time"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/subagents"
)

// longestRetention is the most that either retention setting accepts.
const longestRetention = 14 * 24 * time.Hour

// settings holds the values that the runner applies. They differ from the stored values
// where an untrusted project would loosen the user's own.
type settings struct {
	subagents.Settings
	exclusions toolset.Exclusions
	// notes name each of the project's values that is not applied.
	notes []string
}

// inForce returns the settings as they stand now.
func (r *Runner) inForce() settings {
	const exclusionsID = "excludedExtensionPackages"
	loaded := r.store.Load()
	setByProject := func(id string) bool { return loaded.Origin(id) == adapter.Project }
	s := settings{Settings: loaded.Values}
	s.exclusions = toolset.Exclusions{Sources: s.ExcludedExtensionPackages, ByProject: setByProject(exclusionsID)}
	// This runs for every decision, and most projects set none of these.
	guarded := []string{exclusionsID, "defaultMaxTurns", "defaultTimeoutMinutes", "defaultMaxCost", "sessionMaxCost"}
	if !slices.ContainsFunc(guarded, setByProject) || r.options.Trusted() {
		return s
	}
	users := r.store.LoadGlobal().Values
	if s.exclusions.ByProject {
		s.exclusions = toolset.Exclusions{Sources: users.ExcludedExtensionPackages}
		s.notes = append(s.notes, "this project's "+exclusionsID+" is ignored, because the project is not trusted")
	}
	capLimit(&s, "defaultMaxTurns", &s.DefaultMaxTurns, users.DefaultMaxTurns)
	capLimit(&s, "defaultTimeoutMinutes", &s.DefaultTimeoutMinutes, users.DefaultTimeoutMinutes)
	capLimit(&s, "defaultMaxCost", &s.DefaultMaxCost, users.DefaultMaxCost)
	capLimit(&s, "sessionMaxCost", &s.SessionMaxCost, users.SessionMaxCost)
	return s
}

// capLimit replaces *limit with the user's limit if that is stricter, and notes the
// replacement.
func capLimit[T int | float64](s *settings, id string, limit *T, users T) {
	if lower(*limit, users) != *limit {
		*limit = users
		s.notes = append(s.notes,
			fmt.Sprintf("your %s of %v applies: this project is not trusted, so it cannot raise or remove the limit", id, users))
	}
}

// retention returns how long a finished child's conversation is kept.
func (s settings) retention(collected bool) time.Duration {
	if collected {
		return time.Duration(s.ConsumedSessionRetentionMinutes) * time.Minute
	}
	return time.Duration(s.UnconsumedSessionRetentionMinutes) * time.Minute
}
