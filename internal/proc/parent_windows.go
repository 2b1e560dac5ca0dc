package proc

import (
	"os"

	"golang.org/x/sys/windows"
)

func watchParent() (orphaned func() bool) {
	parent, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(os.Getppid()))
	return func() bool {
		if err != nil {
			return false
		}
		event, _ := windows.WaitForSingleObject(parent, 0)
		return event == windows.WAIT_OBJECT_0
	}
}
