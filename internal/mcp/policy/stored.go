package policy

import "encoding/json"

// storedRestriction is how a [Restriction] is handed to another process.
type storedRestriction struct {
	Rules       []Rule `json:"rules"`
	IgnoresCase bool   `json:"ignoresCase,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (r *Restriction) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedRestriction{r.rules, r.ignoresCase})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Restriction) UnmarshalJSON(data []byte) error {
	var stored storedRestriction
	err := json.Unmarshal(data, &stored)
	*r = *NewRestriction(stored.Rules...)
	r.ignoresCase = stored.IgnoresCase
	return err
}
