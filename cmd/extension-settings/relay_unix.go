//go:build unix

package main

import (
	"io/fs"
	"os"
	"syscall"
)

// pollInput hands stdin to the runtime's poller, if it is a pipe or a socket.
// Stdout stays out of it, or each read at its other end would wake this process.
// So nothing is done where the two are one socket, which has one mode for both.
func (a *app) pollInput() (restore func()) {
	in, out := statOf(a.stdin), statOf(a.stdout)
	if in == nil || out == nil || in.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || os.SameFile(in, out) {
		return func() {}
	}
	_ = syscall.SetNonblock(syscall.Stdin, true) // If this fails, stdin works as it did.
	a.stdin = os.NewFile(uintptr(syscall.Stdin), "stdin")
	return func() { _ = syscall.SetNonblock(syscall.Stdin, false) }
}

// statOf returns nil for a stream that is not a file.
func statOf(stream any) fs.FileInfo {
	file, _ := stream.(*os.File)
	info, _ := file.Stat()
	return info
}
