package authz

import "errors"

// ErrPostponed is the cause with which a caller ends a call's context when it
// takes the permission question away, to make the call again with the answer.
// That attempt is no refusal, and is not logged.
var ErrPostponed = errors.New("the call waits for an answer")
