package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Router chooses the models of one parent's children.
type Router struct {
	Parent   string             // the model that the parent runs now, as "provider/id"
	Thinking Level              // the parent's level, if it has one
	Models   []Model            // what the session can run, the parent's model included
	Profiles map[string]Profile // the familyProfiles setting
	// Enabled has the models that Pi's enabledModels matches, as "provider/id".
	// Routing stays within them, unless there are none.
	Enabled []string
	// Routing says which agents are routed. Empty means [RouteAll].
	Routing string
}

// The values of the routing setting. An agent that is not routed keeps the
// parent's model and thinking level, unless others are named.
const (
	RouteAll      = "all"
	RouteReadOnly = "read-only" // only agents that cannot write
	RouteOff      = "off"
)

// Override is what one request asks for. It takes priority over the agent's definition.
type Override struct {
	Model    string // written as [Agent.Model] is
	Thinking Level
}

// A Route is the model and the level that a child gets.
type Route struct {
	Model    Model
	Thinking Level
	Reason   string
	// Pinned reports that this very model was asked for, so no other may replace it.
	Pinned bool
	// Fallback is the route on the parent's model, to take if the provider
	// refuses Model. It is nil if Model is pinned or is the parent's.
	Fallback *Route
}

// pin is a value that someone asked for by name.
type pin[T ~string] struct {
	value T
	by    string
}

const (
	byRequest    = "the request"
	byDefinition = "the agent's definition"
	inheritModel = "inherit"
)

func pinned[T ~string](request, definition T) pin[T] {
	if request != "" {
		return pin[T]{request, byRequest}
	}
	return pin[T]{definition, byDefinition}
}

// Route chooses for agent. It fails if a model that was asked for by its id
// cannot run: another is never put in its place.
func (r Router) Route(agent Agent, override Override) (Route, error) {
	wanted := pinned(strings.TrimSpace(override.Model), agent.Model)
	level := pinned(override.Thinking, agent.Thinking)
	var suffix Level
	wanted.value, suffix = r.cutLevel(wanted.value)
	// A level after the model's name counts if no level is set, or if it comes from the
	// request and the other level only from the definition.
	suffixWins := level.value == "" || (wanted.by == byRequest && level.by != byRequest)
	if suffix != "" && suffixWins {
		level = pin[Level]{suffix, wanted.by}
	}
	routed := r.Routing != RouteOff && (r.Routing != RouteReadOnly || agent.OnlyReads())
	if !routed && level.value == "" {
		level = pin[Level]{r.Thinking, "the parent"}
	}
	newRoute := func(model Model, why string) Route {
		thinking, whyLevel := chooseThinking(model, level, r.Thinking)
		return Route{Model: model, Thinking: thinking, Reason: fmt.Sprintf("%s; thinking is %s, %s", why, thinking, whyLevel)}
	}

	parent, hasParent := r.find(r.Parent)
	model, isPinned := r.find(wanted.value)
	if !isPinned {
		model, isPinned = r.find(parent.Provider + "/" + wanted.value)
	}
	if isPinned {
		route := newRoute(model, wanted.by+" names this model")
		route.Pinned = true
		return route, nil
	}

	tier := strings.ToLower(wanted.value)
	switch {
	case tier != "" && tier != inheritModel && !r.hasTier(tier):
		return Route{}, cannotRun(wanted)
	case r.Parent == "":
		return Route{}, errors.New("the parent has no model to route from: name one, or sign in to a provider")
	case !hasParent:
		return Route{}, cannotRun(pin[string]{r.Parent, "the parent"})
	case tier == inheritModel:
		return newRoute(parent, wanted.by+" asks for the parent's model"), nil
	}

	family := r.familyOf(parent)
	model, why := family.choose(agent.ID)
	if !routed {
		model = parent
		why = fmt.Sprintf("%s keeps your %s, because routing is set to %s", agent.ID, parent.ID, r.Routing)
	}
	if tier != "" {
		named, found := family.best(func(t Tier) bool { return strings.EqualFold(t.Name, tier) })
		switch {
		case found:
			model = named.model
			why = wanted.by + " asks for " + tier
		case wanted.by == byRequest:
			return Route{}, cannotRun(wanted)
		default:
			why = fmt.Sprintf("%s asks for %s, which is not available in the family of your %s; %s", wanted.by, tier, parent.ID, why)
		}
	}
	route := newRoute(model, why)
	if model.ID != parent.ID {
		route.Fallback = new(newRoute(parent, fmt.Sprintf("%s refused %s, so it runs on the parent's model", model.Provider, model.ID)))
	}
	return route, nil
}

func cannotRun(wanted pin[string]) error {
	return fmt.Errorf("%s names the model %q, which cannot run here: give an exact provider/id from `pi --list-models`",
		wanted.by, wanted.value)
}

func (r Router) find(reference string) (Model, bool) {
	i := slices.IndexFunc(r.Models, func(m Model) bool { return m.String() == reference })
	if i < 0 {
		return Model{}, false
	}
	return r.Models[i], true
}

// cutLevel takes the thinking level off "model:level", unless that is a model's whole id.
func (r Router) cutLevel(reference string) (string, Level) {
	colon := strings.LastIndexByte(reference, ':')
	if _, whole := r.find(reference); whole || colon < 0 {
		return reference, ""
	}
	level, err := ParseLevel(reference[colon+1:])
	if err != nil {
		return reference, ""
	}
	return reference[:colon], level
}

// hasTier reports whether any family has a tier of that name, or had one before a profile replaced it.
func (r Router) hasTier(name string) bool {
	for _, profile := range slices.AppendSeq(slices.Collect(maps.Values(Profiles(nil))), maps.Values(r.Profiles)) {
		if slices.ContainsFunc(profile.Tiers, func(t Tier) bool { return strings.EqualFold(t.Name, name) }) {
			return true
		}
	}
	return false
}

// UnmatchedTiers returns the tiers of a family's profile to which none of the models belongs.
func (r Router) UnmatchedTiers(family string) []Tier {
	family = strings.ToLower(family)
	profiles := Profiles(r.Profiles)
	profile := profiles[family]
	matched := map[string]bool{}
	for _, model := range r.Models {
		if name, ok := parseName(model.ID, family, profile); ok && familyName(model.ID, profiles) == family {
			matched[profile.Tiers[name.tier].Name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(profile.Tiers), func(t Tier) bool { return matched[t.Name] })
}

// A candidate is a model of a known tier.
type candidate struct {
	model Model
	name  modelName
}

// A family is the parent's model, and the models that can stand in for it.
type family struct {
	name       string // empty if the parent is of no known family
	profile    Profile
	parent     candidate
	candidates []candidate // none if the parent is of no known tier
}

// familyOf collects the enabled models with the parent's provider, family and prefix. It
// leaves out smaller models that cost more than the parent's.
func (r Router) familyOf(parent Model) family {
	profiles := Profiles(r.Profiles)
	f := family{name: familyName(parent.ID, profiles), parent: candidate{model: parent}}
	if f.name == "" {
		return f
	}
	f.profile = profiles[f.name]
	own, ok := parseName(parent.ID, f.name, f.profile)
	if !ok {
		return f
	}
	f.parent.name = own
	f.candidates = []candidate{f.parent}
	for _, model := range r.Models {
		disabled := len(r.Enabled) > 0 && !slices.Contains(r.Enabled, model.String())
		if model.Provider != parent.Provider || disabled {
			continue
		}
		name, ok := parseName(model.ID, f.name, f.profile)
		if !ok || name.prefix != own.prefix || name.tier == own.tier {
			continue
		}
		c := candidate{model, name}
		costsMore := parent.Cost > 0 && model.Cost > parent.Cost
		if !costsMore || f.rank(c) >= f.rank(f.parent) {
			f.candidates = append(f.candidates, c)
		}
	}
	return f
}

func (f family) tier(c candidate) Tier { return f.profile.Tiers[c.name.tier] }

func (f family) rank(c candidate) int { return f.profile.rank(f.tier(c).grade()) }

// choose returns the model that suits agent, and why.
func (f family) choose(agent string) (Model, string) {
	parent := f.parent.model
	keeps := fmt.Sprintf("%s keeps your %s", agent, parent.ID)
	switch {
	case f.name == "":
		return parent, keeps + ", whose family is not known"
	case f.candidates == nil:
		return parent, fmt.Sprintf("%s, whose size in the %s family is not known", keeps, f.name)
	}
	grades := f.profile.Group.grades()
	own := f.rank(f.parent)
	target := f.profile.targetRank(agent, own)
	if target == own {
		return parent, keeps + ", which suits its job"
	}
	for _, rank := range searchOrder(target, own) {
		choice, found := f.best(func(t Tier) bool { return t.grade() == grades[rank] })
		if !found {
			continue
		}
		why := fmt.Sprintf("%s uses a %s model than your %s", agent, compareRanks(rank, own), parent.ID)
		if rank != target {
			why += fmt.Sprintf(", the nearest to the usual size that %s offers", parent.Provider)
		}
		return choice.model, why
	}
	return parent, fmt.Sprintf("%s, because %s offers no suitable %s model", keeps, parent.Provider, compareRanks(target, own))
}

func compareRanks(rank, parent int) string {
	if rank > parent {
		return "larger"
	}
	return "smaller"
}

// targetRank returns the rank of the model that agent should use, given the parent's
// rank.
func (p Profile) targetRank(agent string, parent int) int {
	switch {
	case p.Group == ByRole && agent == reviewerID:
		return p.rank(planner)
	case p.Group == ByRole:
		return p.rank(worker)
	case agent == reviewerID:
		return parent
	case agent == debugID:
		return p.rank(medium)
	case agent == exploreID, agent == researcherID:
		return p.rank(small)
	}
	return max(parent-1, 0)
}

// searchOrder returns the ranks to try: the target, each smaller rank, and then the
// ranks between the target and the parent's. It never includes or passes the parent's
// rank.
func searchOrder(target, parent int) []int {
	var ranks []int
	for rank := target; rank >= 0 && rank != parent; rank-- {
		ranks = append(ranks, rank)
	}
	for rank := target + 1; rank < parent; rank++ {
		ranks = append(ranks, rank)
	}
	return ranks
}

// best returns, of the wanted tiers, the first listed that has the parent's
// version, or else the newest version among them.
func (f family) best(wanted func(Tier) bool) (candidate, bool) {
	matching := slices.DeleteFunc(slices.Clone(f.candidates), func(c candidate) bool { return !wanted(f.tier(c)) })
	if len(matching) == 0 {
		return candidate{}, false
	}
	// The smallest size is chosen for its price, so one that saves nothing comes last.
	matching = prefer(matching, func(c candidate) bool {
		return f.rank(c) > 0 || f.parent.model.Cost == 0 || c.model.Cost != f.parent.model.Cost
	})
	matching = prefer(matching, func(c candidate) bool { return c.name.version == f.parent.name.version })
	return slices.MinFunc(matching, func(a, b candidate) int {
		return cmp.Or(compareVersions(b.name.version, a.name.version), a.name.tier-b.name.tier, compareStamps(a.name.stamps, b.name.stamps))
	}), true
}

// prefer keeps the candidates that are good, unless none is.
func prefer(candidates []candidate, good func(candidate) bool) []candidate {
	if !slices.ContainsFunc(candidates, good) {
		return candidates
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return !good(c) })
}
