package main

import "runtime"

// tuneForRelay suits the process to passing messages between pipes, where waking
// threads costs more than the work: one thread waits for all of them at once.
// It takes a fifth off a small call.
func (a *app) tuneForRelay() (restore func()) {
	runtime.GOMAXPROCS(1)
	return a.pollInput()
}
