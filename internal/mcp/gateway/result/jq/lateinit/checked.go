//go:build gc && !go1.27

package lateinit

import "unsafe"

// task is the runtime's initTask for gojq; see doInit1 in runtime/proc.go. The
// addresses of its functions follow it in memory.
//
//go:linkname task github.com/itchyny/gojq..inittask
var task struct {
	state     uint32
	functions uint32
}

// The states of a task.
const (
	notStarted = 0
	done       = 2
)

var postponed bool

// This package imports nothing, so Go initializes it before gojq, which waits for the standard library.
func init() {
	postponed = task.state == notStarted
	task.state = done
}

// Run initializes gojq if that was postponed. It is not safe for concurrent use.
func Run() {
	if !postponed {
		return
	}
	postponed = false
	addresses := unsafe.Slice((*uintptr)(unsafe.Add(unsafe.Pointer(&task), unsafe.Sizeof(task))), task.functions)
	for i := range addresses {
		function := &addresses[i] // A func value is a pointer to the address of its code.
		(*(*func())(unsafe.Pointer(&function)))()
	}
}
