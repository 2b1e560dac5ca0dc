package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

// A position is how far a stream of events has got, and when to come back.
type position struct {
	lastID string
	retry  time.Duration
}

// An eventReader reads server-sent events. It presents each event's data as a
// line, so that a [jsonrpc.LineReader] applies the same limits as on stdio.
type eventReader struct {
	*position
	name string // of the event that next returned

	lines   *jsonrpc.LineReader
	body    *bufio.Reader
	pending []byte // data not yet passed on
	midLine bool   // the line is longer than body's buffer
	inData  bool   // the line is one of data
	event   struct {
		name, id string
		hasData  bool
	}
}

func newEventReader(body io.Reader, at *position) *eventReader {
	e := &eventReader{position: at, body: bufio.NewReader(&newlineReader{r: body})}
	e.lines = jsonrpc.NewLineReader(e)
	return e
}

// next returns an event's data, or an error of [jsonrpc.LineReader.Next].
func (e *eventReader) next() ([]byte, error) {
	data, err := e.lines.Next()
	if e.event.hasData {
		return nil, io.ErrUnexpectedEOF // cut off, so a resumed stream will repeat it
	}
	return data, err
}

// Read stops at the end of an event, which keeps name and position in step with next.
func (e *eventReader) Read(buffer []byte) (int, error) {
	for len(e.pending) == 0 {
		if err := e.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, e.pending)
	e.pending = e.pending[n:]
	return n, nil
}

func (e *eventReader) advance() error {
	part, err := e.body.ReadSlice('\n')
	atStart := !e.midLine
	e.midLine = errors.Is(err, bufio.ErrBufferFull)
	switch {
	case errors.Is(err, io.EOF) && atStart && len(part) == 0 && e.event.hasData:
		// Some servers leave out the last blank line.
	case err != nil && !e.midLine:
		return err
	}
	if atStart {
		part = e.startLine(part)
	}
	if e.inData {
		if e.pending = part; !e.midLine {
			part[len(part)-1] = ' ' // joins the next line of data, if there is one
		}
	}
	return nil
}

// startLine acts on a line's field, and returns its value.
func (e *eventReader) startLine(line []byte) []byte {
	field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
	e.inData = string(field) == "data"
	switch string(field) {
	case "data":
		e.event.hasData = true
	case "event":
		e.event.name = string(bytes.TrimSpace(value))
	case "id":
		e.event.id = string(bytes.TrimSpace(value))
	case "retry":
		if ms, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 32); err == nil {
			e.retry = time.Duration(ms) * time.Millisecond
		}
	}
	if len(bytes.TrimSuffix(line, []byte("\n"))) == 0 {
		e.endEvent()
	}
	return value
}

func (e *eventReader) endEvent() {
	if e.event.hasData {
		e.pending = []byte("\n")
	}
	e.name, e.lastID = e.event.name, cmp.Or(e.event.id, e.lastID)
	e.event.name, e.event.id, e.event.hasData = "", "", false
}

// A newlineReader turns \r\n and \r into \n, since each ends a line of events.
// It does not wait to see what follows a \r.
type newlineReader struct {
	r       io.Reader
	afterCR bool
}

func (r *newlineReader) Read(buffer []byte) (int, error) {
	n, err := r.r.Read(buffer)
	if !r.afterCR && bytes.IndexByte(buffer[:n], '\r') < 0 {
		return n, err
	}
	kept := buffer[:0]
	for _, c := range buffer[:n] {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !r.afterCR:
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}

// relay delivers a stream's messages until it ends.
func (l *link) relay(events *eventReader) {
	for {
		text, err := events.next()
		if err != nil && !errors.Is(err, jsonrpc.ErrTooLarge) {
			return
		}
		l.deliver(text, err)
	}
}
