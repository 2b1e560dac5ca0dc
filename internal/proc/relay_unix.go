//go:build unix

package proc

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// pollInput hands stdin to the runtime's poller, if it is a pipe or a socket. Stdout
// stays out of the poller, because every read at its other end would wake this process.
// If both are the same socket they share one mode, so nothing is changed.
func pollInput(stdin io.Reader, stdout io.Writer) (_ io.Reader, restore func()) {
	in := statOf(stdin)
	out := statOf(stdout)
	pollable := in != nil && in.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	if !pollable || out == nil || os.SameFile(in, out) {
		return stdin, func() {}
	}
	_ = syscall.SetNonblock(syscall.Stdin, true) // If this fails, stdin works as it did.
	return os.NewFile(uintptr(syscall.Stdin), "stdin"), func() { _ = syscall.SetNonblock(syscall.Stdin, false) }
}

// statOf returns nil for a stream that is not a file.
func statOf(stream any) fs.FileInfo {
	file, _ := stream.(*os.File)
	info, _ := file.Stat()
	return info
}
