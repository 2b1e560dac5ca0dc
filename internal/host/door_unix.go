//go:build unix

package host

import (
	"io"
	"net"
	"os"
	"path/filepath"
)

// A socketListener is a Unix socket in a folder that only this user can enter.
type socketListener struct{ net.Listener }

// longestSocketFolder leaves room for our names in macOS's 104 bytes.
const longestSocketFolder = 70

func listen() (listener, error) {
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
	return socketListener{listener}, nil
}

func (d socketListener) address() string { return d.Addr().String() }

func (d socketListener) accept() (io.ReadWriteCloser, error) { return d.Accept() }

func (d socketListener) close() {
	_ = d.Close()
	_ = os.Remove(filepath.Dir(d.address()))
}
