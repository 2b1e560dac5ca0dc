//go:build !gc || go1.27

package lateinit

// Run does nothing: gojq was initialized at the start.
func Run() {}
