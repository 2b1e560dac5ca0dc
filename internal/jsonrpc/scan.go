package jsonrpc

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The functions here take an offset in text and return the offset after what
// they skipped, or one of these.
const (
	malformed = -1
	tooDeep   = -2
)

// scanObject checks that text is one JSON object and reports its members, in
// a single pass and without recursion. Keys keep their quotes.
func scanObject(text []byte, member func(key, value []byte)) error {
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
		end := skipValue(text, start)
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

// skipValue skips a member of the outermost object.
func skipValue(text []byte, i int) int {
	closers := make([]byte, 0, 64) // of the objects and arrays that are open
	for i >= 0 {
		if c := at(text, i); c == '{' || c == '[' {
			if len(closers)+1 == MaxDepth {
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

func skipScalar(text []byte, i int) int {
	switch at(text, i) {
	case '"':
		return skipString(text, i)
	case 't':
		return skipWord(text, i, "true")
	case 'f':
		return skipWord(text, i, "false")
	case 'n':
		return skipWord(text, i, "null")
	}
	return skipNumber(text, i)
}

func skipWord(text []byte, i int, word string) int {
	if !bytes.HasPrefix(text[i:], []byte(word)) {
		return malformed
	}
	return i + len(word)
}

func skipNumber(text []byte, i int) int {
	if at(text, i) == '-' {
		i++
	}
	if at(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if at(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if c := at(text, i); c == 'e' || c == 'E' {
		if c = at(text, i+1); c == '+' || c == '-' {
			i++
		}
		i = skipDigits(text, i+1)
	}
	return i
}

func skipDigits(text []byte, start int) int {
	i := start
	for at(text, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return malformed
	}
	return i
}

func skipString(text []byte, i int) int {
	for i++; i >= 0; {
		switch i = skipPlain(text, i); at(text, i) {
		case '"':
			return i + 1
		case '\\':
			i = skipEscape(text, i)
		default:
			return malformed
		}
	}
	return malformed
}

// skipPlain skips to a quote, a backslash or a control character. Nearly all
// of a large result is such text, so it tests eight bytes at a time.
func skipPlain(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		borrows := (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)
		if found := borrows &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

func skipEscape(text []byte, i int) int {
	switch at(text, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := at(text, j); c-'0' > 9 && (c|0x20)-'a' > 5 {
				return malformed
			}
		}
		return i + 6
	}
	return malformed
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

// ValueEnd returns the end of the JSON value that starts at text[start], or a
// negative number if none does.
func ValueEnd(text []byte, start int) int { return skipValue(text, start) }
