package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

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
		switch i = SkipPlain(text, i); at(text, i) {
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

// SkipPlain skips to a quote, a backslash or a control character. Nearly all
// of a large result is such text, so it tests eight bytes at a time.
func SkipPlain(text []byte, i int) int {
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
