package prompt

import (
	"os"

	"golang.org/x/sys/unix"
)

// discardInput drops what has been typed and not yet read.
func discardInput(keyboard *os.File) error {
	return unix.IoctlSetInt(int(keyboard.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}
