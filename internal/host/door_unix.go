//go:build unix

package host

import (
	"io"
	"net"
	"os"
	"path/filepath"
)

// A socketDoor is a Unix socket in a folder that only this user can enter.
type socketDoor struct{ net.Listener }

// longestSocketFolder leaves room for our names in macOS's 104 bytes.
const longestSocketFolder = 70

func openDoor() (door, error) {
	temporary := os.TempDir()
	if len(temporary) > longestSocketFolder {
		temporary = "/tmp"
	}
	folder, err := os.MkdirTemp(temporary, "subagent")
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "host")})
	if err != nil {
		_ = os.Remove(folder)
		return nil, err
	}
	return socketDoor{listener}, nil
}

func (d socketDoor) address() string { return d.Addr().String() }

func (d socketDoor) accept() (io.ReadWriteCloser, error) { return d.Accept() }

func (d socketDoor) close() {
	_ = d.Close()
	_ = os.Remove(filepath.Dir(d.address()))
}
