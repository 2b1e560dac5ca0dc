package textfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// A program can restore a file's modification time, so content is compared.
const stampsShowEveryChange = false

func stat(path string) (stamp, error) {
	info, err := despiteWriters(os.Stat, path)
	if errors.Is(err, fs.ErrNotExist) {
		return stamp{}, nil
	}
	if err != nil {
		return stamp{}, err
	}
	return stamp{exists: true, regular: info.Mode().IsRegular(), size: info.Size(), changed: info.ModTime().UnixNano()}, nil
}

func openToRead(path string) (*os.File, error) { return despiteWriters(os.Open, path) }

// replaceTime is far longer than another program takes to replace a file.
const replaceTime = 2 * time.Second

// despiteWriters repeats an operation that Windows refuses while a file is being replaced.
func despiteWriters[T any](operation func(string) (T, error), path string) (T, error) {
	deadline := time.Now().Add(replaceTime)
	for {
		result, err := operation(path)
		isRefused := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !isRefused || time.Now().After(deadline) {
			return result, err
		}
		time.Sleep(pollInterval)
	}
}

// lockFolder waits for the lock on a folder, until ctx ends. Windows cannot lock
// a folder, so the lock is a named event, held by the process that created it.
// That needs no file, is the same for every user and environment, and ends with a killed process.
func lockFolder(ctx context.Context, folder string) (unlock func(), err error) {
	name, err := lockName(folder)
	if err != nil {
		return func() {}, err
	}
	for ctx.Err() == nil {
		event, err := windows.CreateEvent(nil, 0, 0, name)
		release := func() { _ = windows.CloseHandle(event) }
		switch {
		case err == nil:
			return release, nil
		case errors.Is(err, windows.ERROR_ALREADY_EXISTS):
			release()
		case !errors.Is(err, windows.ERROR_ACCESS_DENIED): // which means that another user holds it
			return func() {}, err
		}
		time.Sleep(pollInterval)
	}
	return func() {}, ctx.Err()
}

// lockName names a folder by its volume and number, which all its spellings share.
func lockName(folder string) (*uint16, error) {
	opened, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(opened.Fd()), &info); err != nil {
		return nil, err
	}
	name := fmt.Sprintf(`Global\extension-settings-%x-%x-%x`, info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow)
	return windows.UTF16PtrFromString(name)
}

// Windows has no call that syncs a folder; NTFS journals the rename.
func syncFolder(string) error { return nil }

// The read-only attribute shows in the mode, which the caller checks.
func checkWritable(string) error { return nil }

// A new file inherits its folder's access rules.
func keepOwner(*os.File, fs.FileInfo) {}
