// Package stress holds bounded tests of the built binary under load and
// failure. They stay on loopback, need Linux, and have the build tag stress;
// scripts/stress runs them.
package stress
