package main

// pollInput does nothing: a pipe that was not made for it cannot be polled.
func (*app) pollInput() (restore func()) { return func() {} }
