package policy

import (
	"fmt"
	"strings"
)

// An Action is what happens to a call. Actions are ordered, the strictest
// first, and the zero value denies.
type Action uint8

// The three actions.
const (
	Deny Action = iota
	Ask
	Allow
)

// String returns the action as a policy writes it.
func (a Action) String() string {
	switch a {
	case Allow:
		return "allow"
	case Ask:
		return "ask"
	default:
		return "deny"
	}
}

// MarshalText returns the action as a policy writes it.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads an action in any case. On an error the action is Deny.
func (a *Action) UnmarshalText(text []byte) error {
	for _, *a = range []Action{Allow, Ask, Deny} {
		if strings.EqualFold(string(text), a.String()) {
			return nil
		}
	}
	return fmt.Errorf("the action %q is not allow, ask or deny", text)
}
