package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/adapter"
)

// Group says how a family grades its tiers.
type Group string

// The groups.
const (
	BySize Group = "size"
	ByRole Group = "planner-worker"
)

// A Profile describes one family of models, its tiers from the most capable down.
type Profile struct {
	Group Group  `json:"group"`
	Tiers []Tier `json:"tiers"`
}

// A Tier is the part of a model's id that tells it from its siblings, such as
// "opus". It has a Size or a Role, as its profile's group demands.
type Tier struct {
	Name string `json:"tier"`           // empty for ids such as gpt-5.4
	Size string `json:"size,omitempty"` // "S", "M", "L" or "XL"
	Role string `json:"role,omitempty"` // "planner" or "worker"
	// Class is the former name of Role. Loading a profile moves it there.
	Class string `json:"class,omitempty"`

	Fallbacks adapter.Ignored `json:"fallbacks,omitzero"` // accepted, and has no effect
}

// The grades: four sizes and two roles.
const (
	small, medium, large, extraLarge = "S", "M", "L", "XL"
	worker, planner                  = "worker", "planner"
)

// grades lists the group's sizes or roles, cheapest first.
func (g Group) grades() []string {
	switch g {
	case BySize:
		return []string{small, medium, large, extraLarge}
	case ByRole:
		return []string{worker, planner}
	}
	return nil
}

func (t Tier) grade() string { return cmp.Or(t.Size, t.Role, t.Class) }

// rank orders grades: a cheaper one has a lower rank.
func (p Profile) rank(grade string) int { return slices.Index(p.Group.grades(), grade) }

// Profiles returns the profiles by family. A declared profile replaces the shipped
// profile of its family, or adds a family.
func Profiles(declared map[string]Profile) map[string]Profile {
	profiles := map[string]Profile{
		"claude":   bySize("fable", "opus", "sonnet", "haiku"),
		"gpt":      bySize("astra", "sol pro", "terra -", "luna mini nano"),
		"qwen":     bySize("", "max", "plus", "flash"),
		"gemini":   bySize("krypton", "carbon pro", "argon flash", "hydrogen flash-lite"),
		"glm":      plannerAndFlash("-"),
		"minimax":  plannerAndFlash("-"),
		"mimo":     plannerAndFlash("pro"),
		"deepseek": plannerAndFlash("pro"),
	}
	for _, family := range slices.Sorted(maps.Keys(declared)) {
		profiles[strings.ToLower(family)] = declared[family]
	}
	return profiles
}

func bySize(xl, l, m, s string) Profile {
	return Profile{BySize, slices.Concat(
		tiers(xl, Tier{Size: extraLarge}), tiers(l, Tier{Size: large}), tiers(m, Tier{Size: medium}), tiers(s, Tier{Size: small}),
	)}
}

func plannerAndFlash(name string) Profile {
	return Profile{ByRole, slices.Concat(tiers(name, Tier{Role: planner}), tiers("flash", Tier{Role: worker}))}
}

// tiers returns a copy of graded for each of the space-separated names. "-" stands for
// the empty name.
func tiers(names string, graded Tier) (list []Tier) {
	for name := range strings.FieldsSeq(names) {
		graded.Name = strings.TrimPrefix(name, "-")
		list = append(list, graded)
	}
	return list
}

// validate names the path of the first field that is wrong.
func (p Profile) validate() error {
	if p.Group.grades() == nil {
		return fmt.Errorf("group: must be %q or %q, not %q", BySize, ByRole, p.Group)
	}
	if len(p.Tiers) == 0 {
		return errors.New("tiers: must have at least one tier")
	}
	seen := map[string]bool{}
	for i, tier := range p.Tiers {
		if err := tier.validate(p.Group); err != nil {
			return fmt.Errorf("tiers[%d].%w", i, err)
		}
		name := strings.ToLower(tier.Name)
		if seen[name] {
			return fmt.Errorf("tiers[%d].tier: %q is listed twice", i, tier.Name)
		}
		seen[name] = true
	}
	return nil
}

func (t Tier) validate(group Group) error {
	switch {
	case t.Class != "":
		return errors.New("class: must not differ from role, which is its new name")
	case group == BySize && t.Role != "":
		return errors.New("role: the tiers of a size family have a size, not a role")
	case group == ByRole && t.Size != "":
		return errors.New("size: the tiers of a planner-worker family have a role, not a size")
	case slices.Contains(group.grades(), t.grade()):
		return nil
	case group == BySize:
		return fmt.Errorf("size: must be S, M, L or XL, not %q", t.Size)
	}
	return fmt.Errorf("role: must be planner or worker, not %q", t.Role)
}
