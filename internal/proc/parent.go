package proc

import (
	"context"
	"errors"
	"time"
)

// WhileParentLives returns a context that ends within half a second of this
// process's parent. The end of stdin usually tells sooner, but not when another
// process holds the same pipe.
func WhileParentLives(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	orphaned := watchParent()
	go func() {
		for tick := time.Tick(500 * time.Millisecond); !orphaned(); {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
		cancel(errors.New("the parent process has exited"))
	}()
	return ctx, func() { cancel(nil) }
}
