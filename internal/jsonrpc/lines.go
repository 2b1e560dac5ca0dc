package jsonrpc

import (
	"bytes"
	"errors"
	"io"
)

const (
	firstBuffer = 4 << 10
	// keptBuffer is the largest buffer that is used again. A larger one is
	// given away with its line, so one huge line does not cost memory for good.
	keptBuffer = 2 << 20
	// maxLine leaves room for an envelope around a body of the largest size.
	maxLine = MaxMessage + 4<<10
)

// A TooLongError reports a line that was skipped for its length.
type TooLongError struct {
	// head and tail are the two ends of the line.
	head, tail []byte
}

func (*TooLongError) Error() string { return ErrTooLarge.Error() }
func (*TooLongError) Unwrap() error { return ErrTooLarge }

// A LineReader reads lines of JSON in bounded memory. Only \n ends a line.
type LineReader struct {
	r      io.Reader
	buffer []byte
	start  int // of the unread part of buffer
	err    error
}

// NewLineReader returns a reader of the lines of r.
func NewLineReader(r io.Reader) *LineReader { return &LineReader{r: r} }

// Next returns the next line without its \n or \r\n, in memory that the caller
// then owns. For a line beyond [MaxMessage] it returns a [*TooLongError], and
// can be called again. At the end of input it returns [io.EOF].
func (l *LineReader) Next() ([]byte, error) {
	for searched := 0; ; l.fill() {
		unread := l.buffer[l.start:]
		if i := bytes.IndexByte(unread[searched:], '\n'); i >= 0 {
			return l.take(searched + i + 1), nil
		}
		searched = len(unread)
		switch {
		case searched >= maxLine:
			return nil, l.skip()
		case l.err != nil && searched > 0:
			return l.take(searched), nil
		case l.err != nil:
			return nil, l.err
		}
	}
}

func (l *LineReader) take(n int) []byte {
	line := l.buffer[l.start : l.start+n : l.start+n]
	l.start += n
	if n > keptBuffer {
		l.buffer = bytes.Clone(l.buffer[l.start:])
		l.start = 0
	} else {
		line = bytes.Clone(line)
	}
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

func (l *LineReader) fill() {
	unread := l.buffer[l.start:]
	switch {
	case len(unread) == cap(l.buffer):
		l.buffer = append(make([]byte, 0, grown(len(unread))), unread...)
	case l.start > 0:
		l.buffer = append(l.buffer[:0], unread...)
	}
	l.start = 0
	n, err := l.r.Read(l.buffer[len(l.buffer):cap(l.buffer)])
	l.buffer = l.buffer[:len(l.buffer)+n]
	l.err = err
}

// grown returns the next size of the buffer. Growing fourfold keeps the total of the
// discarded buffers to a third of the final size.
func grown(size int) int {
	if size >= MaxMessage/4 {
		return maxLine
	}
	return max(4*size, firstBuffer)
}

// skip reads on to the end of a line that is too long.
func (l *LineReader) skip() error {
	long := &TooLongError{head: bytes.Clone(l.buffer[l.start:][:keptEnd])}
	for ; ; l.fill() {
		part, rest, ended := bytes.Cut(l.buffer[l.start:], []byte("\n"))
		long.tail = append(long.tail, part[max(0, len(part)-keptEnd):]...)
		long.tail = long.tail[max(0, len(long.tail)-keptEnd):]
		if ended || l.err != nil {
			l.buffer = bytes.Clone(rest)
			l.start = 0
			return long
		}
		l.start = len(l.buffer)
	}
}

// ReadMessage reads all of r as one message, or stops with [ErrTooLarge].
func ReadMessage(r io.Reader) ([]byte, error) {
	l := NewLineReader(r) // for its buffer, which needs less memory than io.ReadAll
	for l.err == nil {
		l.fill()
		if len(l.buffer) >= maxLine {
			return nil, ErrTooLarge
		}
	}
	if !errors.Is(l.err, io.EOF) {
		return nil, l.err
	}
	return l.buffer, nil
}
