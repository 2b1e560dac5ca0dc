package toon

import "bytes"

// fewKeys is the most keys among which looking at each is quicker than a map.
const fewKeys = 32

// findKey returns the node of the object's key with that name, or zero. For a large
// object it builds an index, which the caller keeps so that a row takes linear time.
func (t *tape) findKey(obj int, name []byte, index *map[string]int) int {
	if t.length(obj) > fewKeys {
		if *index == nil {
			*index = t.indexKeys(obj)
		}
		return (*index)[string(name)]
	}
	end := t.after(obj)
	for key := obj + 1; key < end; key = t.after(key + 1) {
		if bytes.Equal(t.bytes(key), name) {
			return key
		}
	}
	return 0
}

func (t *tape) indexKeys(obj int) map[string]int {
	index := make(map[string]int, t.length(obj))
	end := t.after(obj)
	for key := obj + 1; key < end; key = t.after(key + 1) {
		if name := t.bytes(key); index[string(name)] == 0 {
			index[string(name)] = key
		}
	}
	return index
}
