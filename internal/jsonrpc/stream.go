package jsonrpc

import (
	"context"
	"fmt"
	"io"
)

// maxCopied is the largest body that is copied so as to go out in one write.
const maxCopied = 32 << 10

const lineEnd = "}\n"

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
	s.buffer = m.appendHead(s.buffer[:0])
	written := make(chan error, 1)
	go func() { written <- s.write(m.Body) }()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// write sends the head that is in the buffer and this body, and ends the turn.
func (s *stream) write(body []byte) error {
	defer func() { <-s.turn }()
	var parts [][]byte
	if len(body) <= maxCopied {
		s.buffer = append(append(s.buffer, oneLine(body)...), lineEnd...)
		parts = [][]byte{s.buffer}
	} else {
		parts = [][]byte{s.buffer, oneLine(body), []byte(lineEnd)}
	}
	for _, part := range parts {
		if _, err := s.w.Write(part); err != nil {
			return fmt.Errorf("%w: %w", ErrClosed, err)
		}
	}
	return nil
}
