package jsonrpc

import "io"

// canWrite never promises room, since Windows cannot poll a pipe for it.
func canWrite(io.Writer) func(size int) bool { return func(int) bool { return false } }
