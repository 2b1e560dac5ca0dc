// Package bench measures the product beside the programs that it replaces.
// Each figure is a ratio of medians from samples taken in turn, so that noise
// falls on both sides alike. Its files have the build tag bench; scripts/bench
// runs them and prints the table.
package bench
