// Package rawjson checks, walks, builds and edits JSON as text, so that big
// integers, the order of keys and unknown fields survive.
//
// Check text here before gjson reads it: gjson checks nothing, and follows any
// nesting to the end of the stack.
package rawjson

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how many levels of objects and arrays may nest, as in encoding/json.
const MaxDepth = 10000

// The faults that [ScanObject] finds in a message.
var (
	ErrMalformed = errors.New("the message is not valid JSON")
	ErrTooDeep   = errors.New("the message is nested deeper than 10,000 levels")
)

// lenient holds the options that accept everything that encoding/json and JavaScript
// accept.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Valid reports whether text is one JSON value.
func Valid(text string) bool { return jsontext.Value(Bytes(text)).IsValid(lenient) }

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// ScanObject checks that text is one JSON object and reports its members, up to
// any fault. Keys keep their quotes. Keys and values are slices of text.
func ScanObject(text []byte, member func(key, value []byte)) error {
	return scan(text, func(key, value []byte, _ int) bool {
		member(key, value)
		return true
	})
}

// scan also gives the offset of each value, and stops when member returns false.
func scan(text []byte, member func(key, value []byte, offset int) bool) error {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer func() {
		decoder.Reset(new(bytes.Buffer)) // The pool must not keep a large text alive.
		decoders.Put(decoder)
	}()
	decoder.Reset(bytes.NewBuffer(text), lenient) // It reads a Buffer's bytes in place.
	next := func() ([]byte, int, error) {
		value, err := decoder.ReadValue()
		end := int(decoder.InputOffset())
		return text[end-len(value) : end : end], end - len(value), err
	}
	opening, err := decoder.ReadToken()
	if err != nil || opening.Kind() != '{' {
		return ErrMalformed
	}
	for decoder.PeekKind() == '"' {
		key, _, err := next()
		if err != nil {
			return ErrMalformed
		}
		value, offset, err := next()
		switch {
		case err != nil && strings.Contains(err.Error(), "exceeded max depth"): // jsontext does not export this error.
			return ErrTooDeep
		case err != nil:
			return ErrMalformed
		case !member(key, value, offset):
			return nil
		}
	}
	_, err = decoder.ReadToken()
	if err != nil {
		return ErrMalformed
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return ErrMalformed
	}
	return nil
}
