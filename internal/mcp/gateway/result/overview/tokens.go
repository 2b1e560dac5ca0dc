package overview

import (
	"strings"
	"unicode/utf8"
)

// A class is a kind of character that tokenizers do not join with another kind.
type class int

const (
	punctuation class = iota
	letter
	digit
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
		return letter
	case '0' <= r && r <= '9':
		return digit
	}
	return punctuation
}

// estimateTokens errs on the high side. A budget in bytes would not do: a token
// is five bytes of English, but less than two of a hash or of base64.
func estimateTokens(text string) int {
	const token = 12 // in the units of sizeOf
	tokens := 0
	room := 0 // what is left of the last token
	var previous rune
	for _, r := range text {
		size := sizeOf(r, previous)
		isCapital := 'A' <= r && r <= 'Z'
		switch {
		case r >= utf8.RuneSelf:
			tokens += utf8.RuneLen(r)
			room = 0
		case classOf(r) != classOf(previous), isCapital, room <= 0:
			tokens++
			room = token - size
		default:
			room -= size
		}
		previous = r
	}
	return tokens
}

// sizeOf returns how many twelfths of a token a character takes. Tokenizers know
// words, numbers and the punctuation of JSON, and spell out everything else.
func sizeOf(r, previous rune) int {
	isConsonant := func(r rune) bool { return classOf(r) == letter && !strings.ContainsRune("aeiouy", r) }
	switch {
	case isConsonant(r) && isConsonant(previous):
		return 9
	case classOf(r) == letter:
		return 3
	case classOf(r) == digit, strings.ContainsRune(`{}[],:" `, r):
		return 4
	}
	return 12
}
