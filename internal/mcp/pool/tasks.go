package pool

import (
	"context"
	"sync"
	"time"
)

// tasks are goroutines that the pool's end waits for.
type tasks struct {
	mu      sync.Mutex
	closing bool
	running sync.WaitGroup
}

// start runs task in a goroutine. A task that starts while the pool is closing is not
// waited for: its context has ended already, so it starts no process.
func (t *tasks) start(task func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing {
		go task()
	} else {
		t.running.Go(task)
	}
}

func (t *tasks) wait() {
	t.mu.Lock()
	t.closing = true
	t.mu.Unlock()
	t.running.Wait()
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
