package jsonrpc

import (
	"context"
	"fmt"
	"io"
)

// maxCopied is the largest body that is copied so as to go out in one write.
const maxCopied = 32 << 10

type stream struct {
	lines *LineReader

	turn   chan struct{} // held while writing; unlike a mutex, it can be given up on
	w      io.Writer
	buffer []byte
}

// Stream returns the transport of one message a line.
func Stream(r io.Reader, w io.Writer) Transport {
	return &stream{lines: NewLineReader(r), w: w, turn: make(chan struct{}, 1)}
}

func (s *stream) Receive() ([]byte, error) { return s.lines.Next() }

// Send never leaves half a message behind: if ctx ends while the peer is not
// reading, the write goes on without the caller.
func (s *stream) Send(ctx context.Context, m Message) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	written := make(chan error, 1)
	go func() {
		written <- s.write(m)
		<-s.turn
	}()
	select {
	case err := <-written:
		if err != nil {
			return fmt.Errorf("%w: %w", ErrClosed, err)
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *stream) write(m Message) error {
	if len(m.Body) <= maxCopied {
		s.buffer = append(m.Append(s.buffer[:0]), '\n')
		_, err := s.w.Write(s.buffer)
		return err
	}
	for _, part := range [][]byte{m.appendHead(s.buffer[:0]), oneLine(m.Body), []byte("}\n")} {
		if _, err := s.w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
