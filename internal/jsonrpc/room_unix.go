//go:build unix

package jsonrpc

import (
	"io"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// canWrite returns a test of whether w takes so many bytes without waiting. A
// pipe or socket that polls as writable has room for at least PIPE_BUF.
func canWrite(w io.Writer) func(size int) bool {
	var raw syscall.RawConn
	if file, ok := w.(syscall.Conn); ok {
		raw, _ = file.SyscallConn()
	}
	pipeBuf := 512
	if runtime.GOOS == "linux" {
		pipeBuf = 4096
	}
	var writable bool
	poll := func(fd uintptr) {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
		_, _ = unix.Poll(fds, 0)
		writable = fds[0].Revents == unix.POLLOUT
	}
	return func(size int) bool { return raw != nil && size <= pipeBuf && raw.Control(poll) == nil && writable }
}
