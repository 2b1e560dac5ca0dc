package host

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A pipeListener is a named pipe that only this user can open: on Windows, Node
// cannot connect to a Unix socket.
type pipeListener struct {
	name     string
	security *windows.SecurityAttributes
	waiting  windows.Handle // the instance for the next connection
	closed   chan struct{}
}

func listen() (listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	onlyUser, err := windows.SecurityDescriptorFromString("D:P(A;;GA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return nil, err
	}
	d := &pipeListener{
		name: `\\.\pipe\extension-settings-` + rand.Text(), closed: make(chan struct{}),
		security: &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: onlyUser},
	}
	return d, d.addInstance(windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
}

func (d *pipeListener) addInstance(flags uint32) (err error) {
	const buffer = 64 << 10
	d.waiting, err = windows.CreateNamedPipe(windows.StringToUTF16Ptr(d.name),
		windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED|flags, windows.PIPE_REJECT_REMOTE_CLIENTS,
		windows.PIPE_UNLIMITED_INSTANCES, buffer, buffer, 0, d.security)
	return err
}

func (d *pipeListener) address() string { return d.name }

func (d *pipeListener) accept() (io.ReadWriteCloser, error) {
	instance := d.waiting
	err := d.awaitConn(instance)
	if err == nil {
		err = d.addInstance(0)
	}
	if err != nil {
		_ = windows.CloseHandle(instance)
		return nil, err
	}
	return os.NewFile(uintptr(instance), d.name), nil
}

func (d *pipeListener) awaitConn(instance windows.Handle) error {
	event, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(event)
	pending := &windows.Overlapped{HEvent: event}
	switch err := windows.ConnectNamedPipe(instance, pending); {
	case errors.Is(err, windows.ERROR_PIPE_CONNECTED):
		return nil
	case !errors.Is(err, windows.ERROR_IO_PENDING):
		return err
	}
	connected := make(chan error, 1)
	go func() { connected <- windows.GetOverlappedResult(instance, pending, new(uint32), true) }()
	select {
	case err := <-connected:
		return err
	case <-d.closed:
		_ = windows.CancelIoEx(instance, pending)
		<-connected
		return os.ErrClosed
	}
}

func (d *pipeListener) close() { close(d.closed) }
