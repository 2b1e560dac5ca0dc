package adapter

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// An Int is a whole number from Min to Max. A Max of zero over a Min that is
// not negative sets no upper bound, and if both are zero there is no bound.
type Int struct {
	ID, Label, Description string
	Into                   *int
	Default, Min, Max      int
	// NonNegative declares "zero or more", which a Min of zero alone cannot.
	NonNegative bool
	GlobalOnly  bool
	Refine      func(int) (int, error)
}

func (s Int) bind() field {
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Integer,
	}
	definition.Min, definition.Max = bounds(s.Min, s.Max, s.NonNegative)
	return numberCodec(strconv.Atoi, strconv.Itoa, s.Refine).bind(definition, s.Into, s.Default)
}

// A Float is a finite decimal number, bounded as an [Int] is.
type Float struct {
	ID, Label, Description string
	Into                   *float64
	Default, Min, Max      float64
	NonNegative            bool
	GlobalOnly             bool
	Refine                 func(float64) (float64, error)
}

func (s Float) bind() field {
	parse := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	format := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	lower, upper := bounds(s.Min, s.Max, s.NonNegative)
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Number, MinText: formatBound(lower, format), MaxText: formatBound(upper, format),
	}
	return numberCodec(parse, format, s.Refine).bind(definition, s.Into, s.Default)
}

// A Duration is a length of time, written as [time.ParseDuration] takes it:
// "90s" or "1h30m". It is at least Min, and at most Max unless that is zero.
type Duration struct {
	ID, Label, Description string
	Into                   *time.Duration
	Default, Min, Max      time.Duration
	GlobalOnly             bool
	Refine                 func(time.Duration) (time.Duration, error)
}

func (s Duration) bind() field {
	lower, upper := bounds(s.Min, s.Max, s.Min >= 0)
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Duration, MinText: formatBound(lower, formatDuration), MaxText: formatBound(upper, formatDuration),
	}
	return numberCodec(time.ParseDuration, formatDuration, s.Refine).bind(definition, s.Into, s.Default)
}

// formatDuration writes "1h" where [time.Duration.String] writes "1h0m0s".
func formatDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// bounds returns a row's Min and Max as bounds, with nil for no bound. See [Int].
func bounds[T int | float64 | time.Duration](least, most T, nonNegative bool) (lower, upper *T) {
	if nonNegative {
		least = max(least, 0)
	}
	if cmp.Or(least, most) != 0 || nonNegative {
		lower = &least
	}
	if least < 0 || most != 0 {
		upper = &most
	}
	return lower, upper
}

func formatBound[T any](bound *T, format func(T) string) string {
	if bound == nil {
		return ""
	}
	return format(*bound)
}

func numberCodec[T any](parse func(string) (T, error), format func(T) string, refine func(T) (T, error)) codec[T] {
	return codec[T]{
		parse:  func(text string) (T, error) { return parse(strings.TrimSpace(text)) },
		format: func(value T) (string, error) { return format(value), nil },
		refine: refine,
	}
}
