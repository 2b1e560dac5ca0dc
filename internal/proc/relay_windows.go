package proc

import "io"

// pollInput does nothing: a pipe that was not made for it cannot be polled.
func pollInput(stdin io.Reader, _ io.Writer) (_ io.Reader, restore func()) { return stdin, func() {} }
