package toon

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"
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
	decoder  jsontext.Decoder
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

func (t *tape) parse(json []byte) error {
	// A rewrite is at most eight times as long as its source, as 1e20 is.
	if len(json) > math.MaxInt32/4 {
		return errTooLong
	}
	t.json = json
	t.nodes = t.nodes[:0]
	t.rewrites = t.rewrites[:0]
	// By default the decoder refuses what TOON cannot hold: a repeated key, and half a surrogate pair.
	t.decoder.Reset(bytes.NewBuffer(json))
	if err := t.value(0); err != nil {
		return err
	}
	if _, err := t.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errTrailing
	}
	return nil
}

func (t *tape) value(depth int) error {
	switch t.decoder.PeekKind() {
	case '{':
		return t.container(depth+1, object, '}')
	case '[':
		return t.container(depth+1, array, ']')
	}
	raw, err := t.decoder.ReadValue()
	if err != nil {
		return err
	}
	end := int(t.decoder.InputOffset())
	switch start := end - len(raw); raw.Kind() {
	case '"':
		t.text(start, end)
	case '0':
		t.number(start)
	default:
		t.add(literal, 0, start, end)
	}
	return nil
}

// add notes a primitive that stands in the JSON as TOON wants it.
func (t *tape) add(k kind, chars class, start, end int) {
	t.nodes = append(t.nodes, node{start: uint32(start), end: uint32(end), kind: k, chars: chars})
}

// addRewrite notes a primitive that was appended to t.rewrites from start on.
func (t *tape) addRewrite(k kind, chars class, start int) {
	t.add(k, chars, start, len(t.rewrites))
	t.nodes[len(t.nodes)-1].rewritten = true
}

func (t *tape) container(depth int, k kind, closer jsontext.Kind) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if _, err := t.decoder.ReadToken(); err != nil {
		return err
	}
	self := len(t.nodes)
	t.nodes = append(t.nodes, node{})
	var length uint32
	var holds kind
	for t.decoder.PeekKind() != closer {
		if k == object {
			if err := t.value(depth); err != nil {
				return err
			}
		}
		item := len(t.nodes)
		if err := t.value(depth); err != nil {
			return err
		}
		holds |= t.nodes[item].kind
		length++
	}
	if k == object && length > 0 && holds&^(primitive|record) == 0 {
		k = record
	}
	t.nodes[self] = node{start: length, end: uint32(len(t.nodes)), kind: k, holds: holds}
	_, err := t.decoder.ReadToken()
	return err
}
