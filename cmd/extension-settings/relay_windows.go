package main

// pollStreams does nothing: a pipe that was not made for it cannot be polled.
func (*app) pollStreams() (restore func()) { return func() {} }
