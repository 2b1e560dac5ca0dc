package toon

import "bytes"

// table writes a container of records as a header and rows, if they all have
// the same fields, and reports whether it did. Most candidates are tables, so
// it finds out by writing, and takes back what it wrote if a row differs.
func (w *writer) table(container, depth int) bool {
	keyed := w.nodes[container].kind != array
	if w.nodes[container].holds != record || keyed && w.length(container) < 2 {
		return false
	}
	start := len(w.out)
	first := container + 1
	w.openLength(container)
	if keyed {
		w.put(":")
		first++
	}
	w.put("]")
	w.columns(first)
	w.put(":")
	end := w.after(container)
	for row := container + 1; row < end && len(w.out) <= w.limit; row = w.after(row) {
		w.newLine(depth + 1)
		if keyed {
			w.key(row)
			w.put(": ")
			row++
		}
		if !w.cells(row, first) {
			w.out = w.out[:start]
			return false
		}
		w.out = w.out[:len(w.out)-1] // the comma after the last cell
	}
	return true
}

// columns writes the names of a record's fields, and of the records within it.
func (w *writer) columns(rec int) {
	separator := byte('{')
	end := w.after(rec)
	for key := rec + 1; key < end; key = w.after(key + 1) {
		w.out = append(w.out, separator)
		w.key(key)
		if w.nodes[key+1].kind == record {
			w.columns(key + 1)
		}
		separator = ','
	}
	w.put("}")
}

// cells writes a record's primitives in the order of the model's, each with a
// comma after it, and reports whether the two have the same fields.
func (w *writer) cells(rec, model int) bool {
	if w.nodes[rec].kind != record || w.length(rec) != w.length(model) {
		return false
	}
	var index map[string]int
	key := rec + 1
	recEnd := w.after(rec)
	end := w.after(model)
	for column := model + 1; column < end; column = w.after(column + 1) {
		if name := w.bytes(column); key == recEnd || !bytes.Equal(w.bytes(key), name) {
			key = w.findKey(rec, name, &index)
			if key == 0 {
				return false
			}
		}
		value := key + 1
		switch {
		case w.nodes[column+1].kind == record:
			if !w.cells(value, column+1) {
				return false
			}
		case w.nodes[value].kind == record:
			return false
		default:
			w.primitive(value)
			w.out = append(w.out, ',')
		}
		key = w.after(value)
	}
	return true
}
