//go:build unix

package proc

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// pollInput hands stdin to the runtime's poller, if it is a pipe or a socket.
// Stdout stays out of it, or each read at its other end would wake this process.
// So nothing is done where the two are one socket, which has one mode for both.
func pollInput(stdin io.Reader, stdout io.Writer) (_ io.Reader, restore func()) {
	in, out := statOf(stdin), statOf(stdout)
	if in == nil || out == nil || in.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || os.SameFile(in, out) {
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
