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
		return Off, "as the model does not reason"
	case wanted.value != "":
		return clamp(offered, wanted)
	case parent != "":
		return stepDown(offered, parent)
	}
	for _, level := range []Level{Medium, Low} {
		if slices.Contains(offered, level) {
			return level, "as the parent has no level"
		}
	}
	return offered[0], "the model's lowest level, as the parent has none"
}

// clamp chooses a level as Pi does: the nearest level at or above the wanted level, or
// else the highest.
func clamp(offered []Level, wanted pin[Level]) (Level, string) {
	i := slices.IndexFunc(offered, func(l Level) bool { return l.rank() >= wanted.value.rank() })
	if i < 0 {
		i = len(offered) - 1
	}
	if offered[i] == wanted.value {
		return wanted.value, "as set by " + wanted.by
	}
	return offered[i], fmt.Sprintf("the model's nearest level to the %s set by %s", wanted.value, wanted.by)
}

func stepDown(offered []Level, parent Level) (Level, string) {
	for _, level := range slices.Backward(offered) {
		if level.rank() < parent.rank() {
			return level, fmt.Sprintf("a step below your %s", parent)
		}
	}
	return offered[0], fmt.Sprintf("the model's lowest level, as it has none below your %s", parent)
}
