package toon

import (
	"bytes"
	"math"
	"unicode/utf8"
)

// A kind is one bit, so that a container can note all the kinds that it holds.
type kind uint8

const (
	literal kind = 1 << iota // true, false, null, or a number already in TOON's form
	text
	array
	record // an object that can be a row of a table: not empty, and only primitives and records within
	object // any other object

	primitive = literal | text
)

// A node is one key or value. A container's node is followed by its contents:
// an array's items, or an object's keys and values in turn.
type node struct {
	start, end uint32 // a primitive's bytes; for a container, its length and the node after its contents
	kind       kind
	holds      kind  // of a container
	chars      class // of a text
	rewritten  bool  // the bytes are in tape.rewrites
}

// A tape is a JSON value laid out flat, with every primitive spelled as TOON
// spells it. TOON states a container's length and shape before its contents,
// so all of it must be read before any is written.
type tape struct {
	json     []byte
	nodes    []node
	rewrites []byte // the few primitives that JSON spelled another way
	err      error
}

func (t *tape) bytes(i int) []byte {
	n := &t.nodes[i]
	if n.rewritten {
		return t.rewrites[n.start:n.end]
	}
	return t.json[n.start:n.end]
}

func (t *tape) length(container int) int { return int(t.nodes[container].start) }

// after returns the node that follows node i and its contents.
func (t *tape) after(i int) int {
	if n := &t.nodes[i]; n.kind&primitive == 0 {
		return int(n.end)
	}
	return i + 1
}

// failed is the offset that a reader returns for text that it cannot read.
// Every other offset is that of the first byte not yet read.
const failed = -1

func (t *tape) parse(json []byte) error {
	// A rewrite is at most eight times as long as its source, as 1e20 is.
	if len(json) > math.MaxInt32/4 {
		return errTooLong
	}
	*t = tape{json: json, nodes: t.nodes[:0], rewrites: t.rewrites[:0], err: errSyntax}
	if end := t.value(0, 0); end == failed || t.skipSpace(end) != len(json) || !utf8.Valid(json) {
		return t.err
	}
	return nil
}

func (t *tape) skipSpace(at int) int {
	json := t.json
	for at < len(json) && json[at] <= ' ' && (json[at] == ' ' || json[at] == '\n' || json[at] == '\t' || json[at] == '\r') {
		at++
	}
	return at
}

// peek returns the byte at an offset, or zero at the end.
func (t *tape) peek(at int) byte {
	if uint(at) < uint(len(t.json)) {
		return t.json[at]
	}
	return 0
}

func (t *tape) value(at, depth int) int {
	at = t.skipSpace(at)
	switch t.peek(at) {
	case '"':
		return t.text(at + 1)
	case '{':
		return t.container(at+1, depth+1, object, '}')
	case '[':
		return t.container(at+1, depth+1, array, ']')
	case 't':
		return t.word(at, "true")
	case 'f':
		return t.word(at, "false")
	case 'n':
		return t.word(at, "null")
	}
	return t.number(at)
}

func (t *tape) word(at int, word string) int {
	if !bytes.HasPrefix(t.json[at:], []byte(word)) {
		return failed
	}
	return t.add(literal, 0, at, at+len(word))
}

// add notes a primitive that stands in the JSON as TOON wants it, and returns its end.
func (t *tape) add(k kind, chars class, start, end int) int {
	t.nodes = append(t.nodes, node{start: uint32(start), end: uint32(end), kind: k, chars: chars})
	return end
}

// addRewrite notes a primitive that was appended to t.rewrites from start on.
func (t *tape) addRewrite(k kind, chars class, start int) {
	t.add(k, chars, start, len(t.rewrites))
	t.nodes[len(t.nodes)-1].rewritten = true
}

func (t *tape) container(at, depth int, k kind, closer byte) int {
	if depth > maxDepth {
		t.err = errTooDeep
		return failed
	}
	self := len(t.nodes)
	t.nodes = append(t.nodes, node{})
	var length uint32
	var holds kind
	for at = t.skipSpace(at); t.peek(at) != closer; at = t.skipSpace(at) {
		if length > 0 {
			if t.peek(at) != ',' {
				return failed
			}
			at++
		}
		if k == object {
			if at = t.key(at); at == failed {
				return failed
			}
		}
		item := len(t.nodes)
		if at = t.value(at, depth); at == failed {
			return failed
		}
		holds |= t.nodes[item].kind
		length++
	}
	if k == object && length > 0 && holds&^(primitive|record) == 0 {
		k = record
	}
	t.nodes[self] = node{start: length, end: uint32(len(t.nodes)), kind: k, holds: holds}
	return at + 1
}

// key reads an object's key and the colon after it.
func (t *tape) key(at int) int {
	if at = t.skipSpace(at); t.peek(at) != '"' {
		return failed
	}
	if at = t.text(at + 1); at == failed {
		return failed
	}
	if at = t.skipSpace(at); t.peek(at) != ':' {
		return failed
	}
	return at + 1
}
