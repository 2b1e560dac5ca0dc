package proc

import (
	"errors"
	"io"
	"os"
	"time"
)

// pipes holds one side's ends of a child's three pipes.
type pipes struct{ stdin, stdout, stderr *os.File }

// open keeps our ends and returns the child's.
func (ours *pipes) open() (theirs pipes, err error) {
	var errs [3]error
	theirs.stdin, ours.stdin, errs[0] = os.Pipe()
	ours.stdout, theirs.stdout, errs[1] = os.Pipe()
	ours.stderr, theirs.stderr, errs[2] = os.Pipe()
	return theirs, errors.Join(errs[:]...)
}

func (ours *pipes) close() {
	for _, end := range []*os.File{ours.stdin, ours.stdout, ours.stderr} {
		_ = end.Close()
	}
}

// An output is a child's stdout. Once the child is done it yields what is left
// in the pipe and then ends, even if a daemon holds the other end.
type output struct {
	file *os.File
}

func (o *output) Read(buffer []byte) (int, error) {
	n, err := o.file.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = o.file.SetReadDeadline(time.Now().Add(afterKill))
		n, err = o.file.Read(buffer)
	}
	if err != nil {
		_ = o.file.Close()
		return n, io.EOF
	}
	return n, nil
}
