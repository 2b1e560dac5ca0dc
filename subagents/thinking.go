package subagents

import (
	"fmt"
	"slices"
	"strings"
)

// Level is how hard a model thinks. The empty Level means that none was given.
type Level string

// The thinking levels, lowest first.
const (
	Off     Level = "off"
	Minimal Level = "minimal"
	Low     Level = "low"
	Medium  Level = "medium"
	High    Level = "high"
	XHigh   Level = "xhigh"
	Max     Level = "max"
)

var levels = [...]Level{Off, Minimal, Low, Medium, High, XHigh, Max}

// ParseLevel reads a level in any case. Blank text is the empty Level.
func ParseLevel(text string) (Level, error) {
	level := Level(strings.ToLower(strings.TrimSpace(text)))
	if level != "" && level.rank() < 0 {
		return "", fmt.Errorf("%q is not a thinking level: use off, minimal, low, medium, high, xhigh or max", text)
	}
	return level, nil
}

func (l Level) rank() int { return slices.Index(levels[:], l) }

// reasoningLevels returns the model's levels above Off, lowest first.
func (m Model) reasoningLevels() []Level {
	return slices.DeleteFunc(slices.Clone(levels[1:]), func(l Level) bool { return !slices.Contains(m.Levels, l) })
}

// chooseThinking returns the level for a child that runs model, and why.
func chooseThinking(model Model, wanted pin[Level], parent Level) (Level, string) {
	offered := model.reasoningLevels()
	switch {
	case len(offered) == 0:
		return Off, "the model does not reason"
	case wanted.value != "":
		return clamp(offered, wanted)
	case parent != "":
		return stepDown(offered, parent)
	}
	for _, level := range []Level{Medium, Low} {
		if slices.Contains(offered, level) {
			return level, "the parent has no level"
		}
	}
	return offered[0], "the parent has no level, and this is the model's lowest"
}

// clamp does as Pi does: the nearest level at or above the wanted one, else the highest.
func clamp(offered []Level, wanted pin[Level]) (Level, string) {
	i := slices.IndexFunc(offered, func(l Level) bool { return l.rank() >= wanted.value.rank() })
	if i < 0 {
		i = len(offered) - 1
	}
	if offered[i] == wanted.value {
		return wanted.value, wanted.by + " asks for it"
	}
	return offered[i], fmt.Sprintf("%s asks for %s, and this is the model's nearest", wanted.by, wanted.value)
}

func stepDown(offered []Level, parent Level) (Level, string) {
	for _, level := range slices.Backward(offered) {
		if level.rank() < parent.rank() {
			return level, fmt.Sprintf("the model's highest level below the parent's %s", parent)
		}
	}
	return offered[0], fmt.Sprintf("the model's lowest level, as it has none below the parent's %s", parent)
}
