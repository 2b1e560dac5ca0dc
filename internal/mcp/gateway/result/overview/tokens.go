package overview

import "unicode/utf8"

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
	perToken := [...]int{punctuation: 3, letter: 4, digit: 3}
	tokens := 0
	room := 0 // how many more characters of the same class the last token takes
	previous := punctuation
	for _, r := range text {
		current := classOf(r)
		isCapital := 'A' <= r && r <= 'Z'
		switch {
		case r >= utf8.RuneSelf:
			tokens += utf8.RuneLen(r) - 1
			room = 0
		case current != previous, room == 0, isCapital:
			tokens++
			room = perToken[current] - 1
		default:
			room--
		}
		previous = current
	}
	return tokens
}
