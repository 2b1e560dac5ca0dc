//go:build unix

package checkout

import "golang.org/x/sys/unix"

// changeTime returns when the file last changed, or 0 if that is not known.
// Unlike the modification time, no program can set it back.
func changeTime(path string) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Ctim.Nano()
}
