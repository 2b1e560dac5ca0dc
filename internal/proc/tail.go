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
		t.kept, t.cut = append(t.kept[:0], t.kept[excess:]...), true
	}
}

// String never starts in the middle of a word, where it could show a part of a
// secret that is no longer recognised as one.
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
