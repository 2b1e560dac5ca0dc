package jsonrpc

import "io"

// roomIn never promises room, since Windows cannot poll a pipe for it.
func roomIn(io.Writer) func(size int) bool { return func(int) bool { return false } }
