package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Router chooses the models of one parent's children.
type Router struct {
	Parent   string             // the model that the parent runs now, as "provider/id"
	Thinking Level              // the parent's level, if it has one
	Models   []Model            // what the session can run, the parent's model included
	Profiles map[string]Profile // the familyProfiles setting
}

// An Override is what one request asks for. It beats the agent's definition.
type Override struct {
	Model    string // an exact "provider/id"
	Thinking Level
}

// A Route is the model and the level that a child gets.
type Route struct {
	Model    Model
	Thinking Level
	Reason   string
}

// pin is a value that someone asked for by name.
type pin[T ~string] struct {
	value T
	by    string
}

func pinned[T ~string](request, definition T) pin[T] {
	if request != "" {
		return pin[T]{request, "the request"}
	}
	return pin[T]{definition, "the agent's definition"}
}

// Route chooses for agent. It fails if a model that was asked for by name cannot
// run: another is never put in its place.
func (r Router) Route(agent Agent, override Override) (Route, error) {
	model, whyModel, err := r.chooseModel(agent.ID, pinned(strings.TrimSpace(override.Model), agent.Model))
	if err != nil {
		return Route{}, err
	}
	level, whyLevel := chooseThinking(model, pinned(override.Thinking, agent.Thinking), r.Thinking)
	return Route{model, level, fmt.Sprintf("%s; thinking %s: %s", whyModel, level, whyLevel)}, nil
}

func (r Router) chooseModel(agent string, wanted pin[string]) (Model, string, error) {
	if wanted.value != "" {
		model, err := r.find(wanted)
		return model, wanted.by + " names this model", err
	}
	if r.Parent == "" {
		return Model{}, "", errors.New("the parent has no model to route from: name one, or sign in to a provider")
	}
	parent, err := r.find(pin[string]{r.Parent, "the parent"})
	if err != nil {
		return Model{}, "", err
	}
	model, why := r.sibling(agent, parent)
	return model, why, nil
}

func (r Router) find(wanted pin[string]) (Model, error) {
	if i := slices.IndexFunc(r.Models, func(m Model) bool { return m.String() == wanted.value }); i >= 0 {
		return r.Models[i], nil
	}
	return Model{}, fmt.Errorf("%s names the model %q, which cannot run here: give an exact provider/id from `pi --list-models`",
		wanted.by, wanted.value)
}

// sibling returns the parent's relative that suits agent, or the parent's own model.
func (r Router) sibling(agent string, parent Model) (Model, string) {
	const kept = ", so it keeps the parent's model"
	profiles := Profiles(r.Profiles)
	family := familyOf(parent.ID, profiles)
	if family == "" {
		return parent, fmt.Sprintf("%s is of no known family", parent.ID) + kept
	}
	profile := profiles[family]
	name, ok := parseName(parent.ID, family, profile)
	if !ok {
		return parent, fmt.Sprintf("%s is of no known %s tier", parent.ID, family) + kept
	}
	own := profile.Tiers[name.tier]
	target := targetGrade(agent, profile, own.grade())
	why := fmt.Sprintf("the parent is %s %s and %s takes %s", family, own, agent, target)
	if target == own.grade() {
		return parent, why + kept
	}
	choice, ok := pick(r.relatives(parent.Provider, family, profile, name), profile.rank(target), profile.rank(own.grade()))
	lacking := fmt.Sprintf("%s; %s has no %s of this version", why, parent.Provider, target)
	switch {
	case !ok:
		return parent, lacking + kept
	case choice.tier.grade() != target:
		return choice.model, fmt.Sprintf("%s, so it gets %s", lacking, choice.tier)
	}
	return choice.model, why
}

// targetGrade is the size or class that agent should have under a parent of the given one.
func targetGrade(agent string, profile Profile, parent string) string {
	switch {
	case profile.Group == ByClass && agent == reviewerID:
		return planner
	case profile.Group == ByClass:
		return worker
	case agent == reviewerID:
		return parent
	case agent == debugID, parent == large && agent != exploreID && agent != researcherID:
		return medium
	}
	return small
}

// A relative shares the parent's provider, prefix, family and version.
type relative struct {
	model Model
	name  modelName
	tier  Tier
	rank  int
}

// relatives returns the best id of each tier, from the most capable down.
func (r Router) relatives(provider, family string, profile Profile, parent modelName) []relative {
	best := make([]relative, len(profile.Tiers))
	for _, model := range r.Models {
		if model.Provider != provider {
			continue
		}
		name, ok := parseName(model.ID, family, profile)
		if !ok || name.prefix != parent.prefix || name.version != parent.version {
			continue
		}
		if held := best[name.tier]; held.model.ID == "" || name.preferredTo(held.name) {
			tier := profile.Tiers[name.tier]
			best[name.tier] = relative{model, name, tier, profile.rank(tier.grade())}
		}
	}
	best = slices.DeleteFunc(best, func(r relative) bool { return r.model.ID == "" })
	slices.SortStableFunc(best, func(a, b relative) int { return cmp.Compare(b.rank, a.rank) })
	return best
}

// pick takes the first tier at or below the target rank, else the cheapest if
// it is below the parent's. It fails where that leads to the parent's own rank.
func pick(relatives []relative, target, parent int) (relative, bool) {
	for _, r := range relatives {
		if r.rank <= target {
			return r, r.rank != parent
		}
	}
	cheapest := relatives[len(relatives)-1] // the parent's tier is always there
	return cheapest, cheapest.rank < parent
}
