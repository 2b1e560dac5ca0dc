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
