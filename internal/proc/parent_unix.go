//go:build unix

package proc

import "os"

func watchParent() (orphaned func() bool) {
	parent := os.Getppid()
	return func() bool { return os.Getppid() != parent }
}
