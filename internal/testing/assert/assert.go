// Package assert has the two checks that most tests need.
package assert

import (
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// A T is a test, a benchmark or one run of a property test.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// NoError ends the test if there is an error.
func NoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal fails the test, and lets it go on, if the values differ. An empty slice
// or map equals a nil one. Any further arguments say which case this is.
func Equal[V any](t T, got, want V, about ...any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%v (-want +got):\n%s", about, diff)
	}
}
