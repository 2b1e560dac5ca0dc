package toon

import (
	"bytes"
	"strconv"
)

// failed is the end of a number that is not there.
const failed = -1

func isDigit(c byte) bool { return c-'0' <= 9 }

// scanDigits returns the end of the one or more digits at an offset.
func scanDigits(s []byte, start int) int {
	at := start
	for at < len(s) && isDigit(s[at]) {
		at++
	}
	if at == start {
		return failed
	}
	return at
}

// scanDecimal returns where the whole part, the fraction and the exponent of an
// unsigned number end. A part that is absent ends with the one before it.
func scanDecimal(s []byte, at int) (whole, fraction, end int) {
	whole = scanDigits(s, at)
	fraction = whole
	if whole != failed && whole < len(s) && s[whole] == '.' {
		fraction = scanDigits(s, whole+1)
	}
	if fraction == failed || fraction == len(s) || s[fraction]|0x20 != 'e' {
		return whole, fraction, fraction
	}
	at = fraction + 1
	if at < len(s) && (s[at] == '+' || s[at] == '-') {
		at++
	}
	return whole, fraction, scanDigits(s, at)
}

// number adds the node for the JSON number at start.
func (t *tape) number(start int) {
	first := start
	if t.json[first] == '-' {
		first++
	}
	whole, fraction, end := scanDecimal(t.json, first)
	if end > fraction {
		t.scientific(start, first, whole, fraction, end)
		return
	}
	// TOON has no zeros at the end of a fraction, and no negative zero.
	last := end
	for last > whole && (t.json[last-1] == '0' || t.json[last-1] == '.') {
		last--
	}
	if last == first+1 && t.json[first] == '0' {
		start = first
	}
	t.add(literal, 0, start, last)
}

// scientific adds the node for a number with an exponent. The number starts at start,
// its digits at first; whole, fraction and end are as scanDecimal returns them.
func (t *tape) scientific(start, first, whole, fraction, end int) {
	exponent, err := strconv.ParseInt(string(t.json[fraction+1:end]), 10, 24)
	if err != nil {
		t.add(literal, 0, start, end) // far beyond any float: as written
		return
	}
	var room [32]byte
	all := append(room[:0], t.json[first:whole]...)
	all = append(all, t.json[min(whole+1, fraction):fraction]...)
	digits := bytes.TrimLeft(all, "0")
	point := whole - first - (len(all) - len(digits)) + int(exponent)

	from := len(t.rewrites)
	digits = bytes.TrimRight(digits, "0")
	if len(digits) == 0 {
		t.rewrites = append(t.rewrites, '0')
	} else {
		t.rewrites = appendDecimal(append(t.rewrites, t.json[start:first]...), digits, point)
	}
	t.addRewrite(literal, 0, from)
}

// appendDecimal writes a number whose decimal point comes after so many digits. TOON
// allows an exponent only below 1e-6 and from 1e21 on.
func appendDecimal(out, digits []byte, point int) []byte {
	const zeros = "000000000000000000000"
	switch {
	case point < -5 || point > len(zeros):
		out = append(appendDecimal(out, digits, 1), 'e')
		if point > 0 {
			out = append(out, '+')
		}
		return strconv.AppendInt(out, int64(point-1), 10)
	case point <= 0:
		return append(append(append(out, "0."...), zeros[:-point]...), digits...)
	case point >= len(digits):
		return append(append(out, digits...), zeros[:point-len(digits)]...)
	}
	return append(append(append(out, digits[:point]...), '.'), digits[point:]...)
}
