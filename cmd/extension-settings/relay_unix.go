//go:build unix

package main

import (
	"io/fs"
	"os"
	"syscall"
)

// pollStreams hands stdin and stdout to the runtime's poller, if both are pipes
// or sockets. It does both or neither, since they may be one socket.
func (a *app) pollStreams() (restore func()) {
	if !isPipe(a.stdin) || !isPipe(a.stdout) {
		return func() {}
	}
	setNonblock := func(on bool) {
		// A stream on which this fails works as it did.
		_ = syscall.SetNonblock(syscall.Stdin, on)
		_ = syscall.SetNonblock(syscall.Stdout, on)
	}
	setNonblock(true)
	a.stdin, a.stdout = os.NewFile(uintptr(syscall.Stdin), "stdin"), os.NewFile(uintptr(syscall.Stdout), "stdout")
	return func() { setNonblock(false) }
}

func isPipe(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}
