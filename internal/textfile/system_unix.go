//go:build unix

package textfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// No program can set a file's ctime, not even one that restores its mtime.
const stampsShowEveryChange = true

// stat avoids os.Stat, whose allocations would be most of a cached read.
func stat(path string) (stamp, error) {
	var st unix.Stat_t
	switch err := unix.Stat(path, &st); err { // It is a bare errno, and errors.Is is slow.
	case nil:
	case unix.EINTR:
		return stat(path)
	case unix.ENOENT, unix.ENOTDIR:
		return stamp{}, nil
	default:
		return stamp{}, err
	}
	return stamp{
		exists:  true,
		regular: st.Mode&unix.S_IFMT == unix.S_IFREG,
		device:  uint64(st.Dev), //nolint:unconvert // The field is narrower on macOS.
		inode:   st.Ino,
		size:    st.Size,
		changed: st.Ctim.Nano(),
	}, nil
}

// lockFolder waits for the lock on a folder, until ctx ends. It locks the folder
// itself: a lock on the file would be lost with each rename, and a lock file
// could never be removed safely.
func lockFolder(ctx context.Context, folder string) (unlock func(), err error) {
	lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
	_, err = lock.TryLockContext(ctx, pollInterval)
	return func() { _ = lock.Close() }, err
}

func openToRead(path string) (*os.File, error) {
	// O_NONBLOCK keeps a pipe that has just taken the file's place from hanging us.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func syncFolder(folder string) error {
	opened, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer opened.Close()
	// Some network file systems cannot sync a folder, and need not.
	if err := opened.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func checkWritable(path string) error {
	return unix.Access(path, unix.W_OK)
}

// keepOwner stops a write under sudo from taking the file from its user.
// Only root may give a file away, so a failure means nothing.
func keepOwner(replacement *os.File, old fs.FileInfo) {
	if st, ok := old.Sys().(*syscall.Stat_t); ok && (int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid()) {
		_ = replacement.Chown(int(st.Uid), int(st.Gid))
	}
}
