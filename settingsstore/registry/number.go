package registry

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// numeric returns Integer, Number or Duration, or "" for any other setting.
func (d *Definition) numeric() Type {
	switch {
	case d.ReadAs == Integer, d.ReadAs == Number, d.ReadAs == Duration:
		return d.ReadAs
	case d.Min != nil || d.Max != nil:
		return Integer
	}
	return ""
}

// bounds returns the lower and the upper bound as text, each empty if there is none.
func (d *Definition) bounds() (lower, upper string) {
	lower, upper = d.MinText, d.MaxText
	if d.Min != nil {
		lower = strconv.Itoa(*d.Min)
	}
	if d.Max != nil {
		upper = strconv.Itoa(*d.Max)
	}
	return lower, upper
}

// inRange reports whether text is of the setting's numeric type and within its bounds.
func (d *Definition) inRange(text string) bool {
	lower, upper := d.bounds()
	switch d.numeric() {
	case Number:
		return between(parseDecimal, lower, text, upper)
	case Duration:
		return between(time.ParseDuration, lower, text, upper)
	default:
		return between(strconv.Atoi, lower, text, upper)
	}
}

func between[T cmp.Ordered](parse func(string) (T, error), lower, text, upper string) bool {
	low, lowErr := parse(cmp.Or(lower, text))
	value, err := parse(text)
	high, highErr := parse(cmp.Or(upper, text))
	return errors.Join(lowErr, err, highErr) == nil && low <= value && value <= high
}

// parseDecimal refuses NaN, infinities and hexadecimal, which ParseFloat takes.
func parseDecimal(text string) (float64, error) {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(text, 64)
}

func (d *Definition) describeRange() string {
	kind, example := "a whole number", ""
	if d.numeric() == Number {
		kind = "a number"
	} else if d.numeric() == Duration {
		kind, example = "a duration", " (written as 90s, 10m or 1h30m)"
	}
	switch lower, upper := d.bounds(); {
	case lower != "" && upper != "":
		return fmt.Sprintf("%s from %s to %s%s", kind, lower, upper, example)
	case lower != "":
		return fmt.Sprintf("%s of at least %s%s", kind, lower, example)
	case upper != "":
		return fmt.Sprintf("%s of at most %s%s", kind, upper, example)
	}
	return kind + example
}

// checkBounds returns why no value could lie within the bounds, or nil.
func (d *Definition) checkBounds() error {
	if (d.MinText != "" || d.MaxText != "") && d.ReadAs != Number && d.ReadAs != Duration {
		return errors.New(`"min" and "max" must be whole numbers, unless "readAs" is "number" or "duration"`)
	}
	lower, upper := d.bounds()
	unbounded := Definition{ReadAs: d.numeric()}
	for _, bound := range [...]string{lower, upper} {
		if bound != "" && !unbounded.inRange(bound) {
			return fmt.Errorf("the bound %.60q is not %s", bound, unbounded.Accepts())
		}
	}
	if lower != "" && !d.inRange(lower) {
		return errors.New(`"min" is above "max"`)
	}
	return nil
}
