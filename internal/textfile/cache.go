package textfile

import (
	"sync"
	"sync/atomic"
)

// A Cache holds the parsed form of a file, and parses it again when its content changes.
// Using it costs one stat. It is safe for concurrent use.
type Cache[T any] struct {
	file    File
	parse   func(Text, error) T
	loading sync.Mutex
	latest  atomic.Pointer[cached[T]]
}

type cached[T any] struct {
	snapshot
	value T
}

// NewCache returns a cache that calls parse with the results of [File.Read].
// It reads nothing until it is used.
func NewCache[T any](file File, parse func(Text, error) T) *Cache[T] {
	return &Cache[T]{file: file, parse: parse}
}

// Get returns what parse made of the file as it is now. The value stays the
// same until the content changes, so a pointer tells whether it has.
func (c *Cache[T]) Get() T {
	if latest := c.latest.Load(); latest != nil && latest.reliable && !latest.stampChanged() {
		return latest.value
	}
	c.loading.Lock()
	defer c.loading.Unlock()
	fresh := &cached[T]{snapshot: c.file.awaitContent(c.file.snapshot())}
	if latest := c.latest.Load(); latest != nil && fresh.sameContent(latest.snapshot) {
		fresh.value = latest.value
	} else {
		fresh.value = c.parse(fresh.text())
	}
	c.latest.Store(fresh)
	return fresh.value
}
