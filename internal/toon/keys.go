package toon

import "bytes"

// fewKeys is the most keys among which looking at each is quicker than a map.
const fewKeys = 32

// findKey returns the node of an object's first key of that name, or zero. For
// a large object it keeps an index between calls, so that none is quadratic.
func (t *tape) findKey(obj int, name []byte, index *map[string]int) int {
	if t.length(obj) > fewKeys {
		if *index == nil {
			*index = t.indexKeys(obj)
		}
		return (*index)[string(name)]
	}
	for key, end := obj+1, t.after(obj); key < end; key = t.after(key + 1) {
		if bytes.Equal(t.bytes(key), name) {
			return key
		}
	}
	return 0
}

func (t *tape) indexKeys(obj int) map[string]int {
	index := make(map[string]int, t.length(obj))
	for key, end := obj+1, t.after(obj); key < end; key = t.after(key + 1) {
		if name := t.bytes(key); index[string(name)] == 0 {
			index[string(name)] = key
		}
	}
	return index
}

// requireDistinctKeys stops the writer if an object has a key twice. Only a
// key whose fingerprint was seen before is looked up.
func (w *writer) requireDistinctKeys(obj int) {
	var seen uint64
	var index map[string]int
	for key, end := obj+1, w.after(obj); key < end; key = w.after(key + 1) {
		name := w.bytes(key)
		bit := fingerprint(name)
		if seen&bit != 0 && w.findKey(obj, name, &index) != key {
			w.err = errRepeatedKey
			return
		}
		seen |= bit
	}
}

func fingerprint(name []byte) uint64 {
	if len(name) == 0 {
		return 1
	}
	return 1 << ((uint(len(name))*11 + uint(name[0])*5 + uint(name[len(name)-1])) % 64)
}
