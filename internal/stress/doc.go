// Package stress holds bounded tests of the built binary under load and
// failure. They stay on loopback, and need Linux:
//
//	go test -tags stress ./internal/stress
package stress
