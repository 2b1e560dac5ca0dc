package toon

import (
	"bytes"
	"strconv"
)

// A writer turns a tape into TOON. Its methods take the index of a node and
// the depth of the line that is being written, and continue that line.
type writer struct {
	*tape
	out   []byte
	limit int
	err   error
}

// stopped reports whether writing on is pointless.
func (w *writer) stopped() bool {
	if len(w.out) > w.limit {
		w.err = errTooLong
	}
	return w.err != nil
}

func (w *writer) put(s string) { w.out = append(w.out, s...) }

func (w *writer) newLine(depth int) {
	w.put("\n")
	for range depth {
		w.put("  ")
	}
}

func (w *writer) root() {
	switch n := w.nodes[0]; {
	case n.kind == text && bytes.HasPrefix(w.bytes(0), []byte("\uFEFF")):
		w.quoted(w.bytes(0)) // a reader would take it for a byte-order mark
	case n.kind&primitive != 0:
		w.primitive(0)
	case n.kind == array && w.length(0) == 0:
		w.put("[]")
	case w.table(0, 0):
	case n.kind == array:
		w.list(0, 0)
	default:
		w.fields(0, 0)
	}
}

// fields writes an object's fields: the first on the current line, the others below it.
func (w *writer) fields(obj, depth int) {
	end := w.after(obj)
	for key := obj + 1; key < end && !w.stopped(); key = w.after(key + 1) {
		if key > obj+1 {
			w.newLine(depth)
		}
		w.key(key)
		w.fieldValue(key+1, depth)
	}
}

func (w *writer) fieldValue(value, depth int) {
	switch k := w.nodes[value].kind; {
	case k&primitive != 0:
		w.put(": ")
		w.primitive(value)
	case w.length(value) == 0 && k == array:
		w.put(": []")
	case w.length(value) == 0:
		w.put(":")
	case w.table(value, depth):
	case k == array:
		w.list(value, depth)
	default:
		w.put(":")
		w.newLine(depth + 1)
		w.fields(value, depth+1)
	}
}

// list writes an array: primitives on one line, anything else an item a line.
func (w *writer) list(arr, depth int) {
	w.openLength(arr)
	w.put("]:")
	end := w.after(arr)
	if w.nodes[arr].holds&^primitive == 0 {
		separator := byte(' ')
		for item := arr + 1; item < end; item++ {
			w.out = append(w.out, separator)
			w.primitive(item)
			separator = ','
		}
		return
	}
	for item := arr + 1; item < end && !w.stopped(); item = w.after(item) {
		w.newLine(depth + 1)
		w.item(item, depth+1)
	}
}

func (w *writer) item(value, depth int) {
	switch k := w.nodes[value].kind; {
	case k&primitive != 0:
		w.put("- ")
		w.primitive(value)
	case k == array:
		w.put("- ")
		w.list(value, depth)
	case w.length(value) == 0:
		w.put("-")
	default:
		w.put("- ")
		w.fields(value, depth+1)
	}
}

func (w *writer) openLength(container int) {
	w.out = strconv.AppendInt(append(w.out, '['), int64(w.length(container)), 10)
}

func (w *writer) key(i int) {
	if s := w.bytes(i); bareKey(s, w.nodes[i].chars) {
		w.out = append(w.out, s...)
	} else {
		w.quoted(s)
	}
}

func (w *writer) primitive(i int) {
	s := w.bytes(i)
	if n := &w.nodes[i]; n.kind == literal || bareValue(s, n.chars) {
		w.out = append(w.out, s...)
	} else {
		w.quoted(s)
	}
}

func (w *writer) quoted(s []byte) {
	w.out = append(append(append(w.out, '"'), s...), '"')
}
