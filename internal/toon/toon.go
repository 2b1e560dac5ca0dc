// Package toon writes JSON as TOON, a notation that spends fewer tokens on the
// same data (https://github.com/toon-format/spec, version 4, default options).
//
// Nothing is lost on the way: keys keep their order, and numbers every
// significant digit, because they never pass through a float. JSON that TOON
// cannot hold (a repeated key, half a surrogate pair) is refused.
package toon

import (
	"bytes"
	"errors"
	"math"
	"sync"
)

// maxDepth bounds the recursion, and the indentation of one line.
const maxDepth = 256

var (
	errTrailing = errors.New("toon: there is text after the JSON")
	errTooDeep  = errors.New("toon: the JSON is nested too deeply")
	errTooLong  = errors.New("toon: the text is too long")
)

// Encode returns the TOON form of one JSON value.
func Encode(json []byte) ([]byte, error) {
	return encode(json, math.MaxInt)
}

// Shorten returns the TOON form of text if text is JSON and that form is
// shorter. It gives up as soon as it is not, so its cost is bound by the
// length of text, however the data is shaped.
func Shorten(text []byte) ([]byte, bool) {
	out, err := encode(text, len(text)-1)
	return out, err == nil
}

// A tape is several times the size of its text; reusing it keeps the garbage
// collector out of the encoder's time.
var tapes = sync.Pool{New: func() any { return new(tape) }}

func encode(json []byte, limit int) ([]byte, error) {
	t := tapes.Get().(*tape)
	defer func() {
		t.json = nil
		t.decoder.Reset(new(bytes.Buffer))
		tapes.Put(t)
	}()
	if err := t.parse(json); err != nil {
		return nil, err
	}
	w := writer{tape: t, out: make([]byte, 0, len(json)), limit: limit}
	w.root()
	if w.stopped() {
		return nil, w.err
	}
	return w.out, nil
}
