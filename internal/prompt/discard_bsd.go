//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package prompt

import (
	"os"

	"golang.org/x/sys/unix"
)

// discardInput drops what has been typed and not yet read.
func discardInput(keyboard *os.File) error {
	return unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCFLUSH, unix.TCIFLUSH)
}
