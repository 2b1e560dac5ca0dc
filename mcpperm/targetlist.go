package mcpperm

import "slices"

// A TargetList keeps targets in the order in which they were first added.
// The zero value is an empty list.
type TargetList struct {
	targets []string
}

// Add appends each target that is neither empty nor in the list already.
func (l *TargetList) Add(targets ...string) {
	l.targets = slices.Grow(l.targets, len(targets))
	for _, target := range targets {
		if target != "" && !slices.Contains(l.targets, target) {
			l.targets = append(l.targets, target)
		}
	}
}

// Slice returns a copy of the targets.
func (l *TargetList) Slice() []string { return slices.Clone(l.targets) }
