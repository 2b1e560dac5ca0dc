// Package e2e tests the product inside the real Pi and against real peers.
// Its tests need Node, so they have the build tag e2e; scripts/test runs them.
package e2e
