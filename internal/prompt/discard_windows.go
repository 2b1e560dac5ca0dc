package prompt

import (
	"os"

	"golang.org/x/sys/windows"
)

// discardInput drops what has been typed and not yet read.
func discardInput(keyboard *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(keyboard.Fd()))
}
