// Package lateinit postpones the initialization of gojq until a filter is compiled.
//
// gojq builds the syntax trees of all its built-in functions in an init function.
// That would add a tenth to the start of every command, and few of them run a filter.
// Go has no supported way to postpone it, so this package marks the runtime's record
// of that work as done, and does the work later. It does so only with a release of Go
// whose record has been checked. With any other, gojq is initialized as usual.
//
// In a program that imports this package, call [Run] before any use of gojq.
// Delete the package once gojq builds its tables on first use.
package lateinit
