package proc

import (
	"context"
	"errors"
	"io"
)

const maxOutput = 1 << 20

// ErrTooMuchOutput is returned when a command prints too much. Its text completes the
// sentence "the command …".
var ErrTooMuchOutput = errors.New("printed more than 1 MiB")

// Output runs a command to its end and returns its stdout. The error comes from [Start],
// or is an [*os/exec.ExitError], [ErrTooMuchOutput] or the cause of ctx.
func Output(ctx context.Context, c Command) (string, error) {
	p, err := Start(c)
	if err != nil {
		return "", err
	}
	defer p.Stop()
	defer context.AfterFunc(ctx, p.Stop)()

	output, _ := io.ReadAll(io.LimitReader(p.Stdout, maxOutput+1)) // Wait gives the more useful error.
	if len(output) > maxOutput {
		return "", ErrTooMuchOutput
	}
	err = p.Wait()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return string(output), err
}
