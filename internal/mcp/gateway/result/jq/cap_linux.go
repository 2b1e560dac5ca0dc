//go:build !race

package jq

import "golang.org/x/sys/unix"

// capMemory has the kernel refuse this process more than so many bytes.
func capMemory(bytes uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, bytes)
	return unix.Setrlimit(unix.RLIMIT_DATA, &limit)
}
