package proc

import (
	"io"
	"strings"
	"sync"
)

const tailSize = 4 << 10

// A tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) readFrom(r io.Reader) {
	buffer := make([]byte, tailSize)
	for {
		n, err := r.Read(buffer)
		t.add(buffer[:n])
		if err != nil {
			return
		}
	}
}

func (t *tail) add(data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data...)
	if excess := len(t.kept) - tailSize; excess > 0 {
		t.kept = append(t.kept[:0], t.kept[excess:]...)
		t.cut = true
	}
}

// String returns the kept text. If the start was cut off, it drops the first partial
// line or word, which could be part of a secret that redaction would no longer
// recognise.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(string(t.kept))
	if t.cut {
		separator := " "
		if strings.Contains(text, "\n") {
			separator = "\n"
		}
		_, text, _ = strings.Cut(text, separator)
	}
	return text
}
