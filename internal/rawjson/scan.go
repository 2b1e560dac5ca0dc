// Package rawjson checks, walks, builds and edits JSON as text, so that big
// integers, the order of keys and unknown fields survive.
//
// Checking takes one pass and no recursion. It accepts exactly what encoding/json does, several times
// faster; gjson is fast too, but follows any nesting to the end of the stack.
package rawjson

import (
	"errors"
)

// MaxDepth is how many levels of objects and arrays may nest, as in encoding/json.
const MaxDepth = 10000

// The faults that [ScanObject] finds in a message.
var (
	ErrMalformed = errors.New("the message is not valid JSON")
	ErrTooDeep   = errors.New("the message is nested deeper than 10,000 levels")
)

// The functions here take an offset in text and return the offset after what
// they skipped, or one of these.
const (
	malformed = -1
	tooDeep   = -2
)

// Valid reports whether text is one JSON value.
func Valid(text string) bool {
	view := Bytes(text)
	end := skipValue(view, skipSpace(view, 0), 0)
	return end >= 0 && skipSpace(view, end) == len(view)
}

// ValueEnd returns the end of the JSON value that starts at text[start], or a
// negative number if none does.
func ValueEnd(text string, start int) int { return skipValue(Bytes(text), start, 0) }

// ScanObject checks that text is one JSON object and reports its members. Keys keep their quotes.
func ScanObject(text []byte, member func(key, value []byte)) error {
	i := skipSpace(text, 0)
	if at(text, i) != '{' {
		return ErrMalformed
	}
	i = skipSpace(text, i+1)
	for more := at(text, i) != '}'; more; {
		keyEnd, start := skipKey(text, i)
		if start < 0 {
			return ErrMalformed
		}
		end := skipValue(text, start, 1)
		if end == tooDeep {
			return ErrTooDeep
		} else if end < 0 {
			return ErrMalformed
		}
		member(text[i:keyEnd], text[start:end:end])
		i = skipSpace(text, end)
		if more = at(text, i) == ','; more {
			i = skipSpace(text, i+1)
		}
	}
	if at(text, i) != '}' || skipSpace(text, i+1) != len(text) {
		return ErrMalformed
	}
	return nil
}

// skipValue skips a value that has depth levels around it.
func skipValue(text []byte, i, depth int) int {
	closers := make([]byte, 0, 64) // of the objects and arrays that are open
	for i >= 0 {
		if c := at(text, i); c == '{' || c == '[' {
			if depth+len(closers) == MaxDepth {
				return tooDeep
			}
			closer := c + 2 // in ASCII, for both
			closers = append(closers, closer)
			if i = skipSpace(text, i+1); at(text, i) != closer {
				i = startElement(text, i, closer)
				continue
			}
		} else if i = skipScalar(text, i); i < 0 {
			break
		}
		for ; len(closers) > 0; closers, i = closers[:len(closers)-1], i+1 {
			if i = skipSpace(text, i); at(text, i) != closers[len(closers)-1] {
				break
			}
		}
		if len(closers) == 0 {
			return i
		}
		if at(text, i) != ',' {
			break
		}
		i = startElement(text, skipSpace(text, i+1), closers[len(closers)-1])
	}
	return malformed
}

// startElement skips to the next value of an array or object.
func startElement(text []byte, i int, closer byte) int {
	if closer == '}' {
		_, i = skipKey(text, i)
	}
	return i
}

func skipKey(text []byte, i int) (keyEnd, valueStart int) {
	if at(text, i) != '"' {
		return malformed, malformed
	}
	if keyEnd = skipString(text, i); keyEnd < 0 {
		return malformed, malformed
	}
	if i = skipSpace(text, keyEnd); at(text, i) != ':' {
		return malformed, malformed
	}
	return keyEnd, skipSpace(text, i+1)
}

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
	}
	return i
}

// at returns text[i], or 0 outside the text.
func at(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}
