package jsonfile

// Scalar returns a string's text, or a number or boolean as it was typed, so
// that 1.0 stays 1.0. Any other value has no text.
func (v Value) Scalar() (string, bool) {
	switch {
	case v.IsString():
		return v.Str, true
	case v.IsNumber(), v.IsBool():
		return v.Raw, true
	}
	return "", false
}
