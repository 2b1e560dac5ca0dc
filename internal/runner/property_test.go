package runner

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"pgregory.net/rapid"
)

// Whatever happens in whatever order, the limits hold, nothing waits without a
// reason, and the parent gets each background result once.
func TestAnyOrderOfEvents(t *testing.T) {
	const limit = 3
	for seed := range 12 {
		inWorld(t, func(t *testing.T, w *world) {
			w.set(global, "maxConcurrent", "3")
			received := map[string]int{}
			for _, event := range rapid.SliceOfN(rapid.IntRange(0, 999), 60, 60).Example(seed) {
				w.play(event, received)
				synctest.Wait()
				w.checkQueue(limit)
				time.Sleep(time.Millisecond)
			}
			w.Interrupt()
			w.deliver(received)
			for _, child := range w.List() {
				assert.Equal(t, received[child.ID], 1)
			}
		})
	}
}

func (w *world) play(event int, received map[string]int) {
	children := w.List()
	if event%10 < 4 || len(children) == 0 {
		w.background([]string{"explore", "worker"}[event%2])
		return
	}
	switch child := children[event/10%len(children)]; {
	case event%10 == 4:
		w.deliver(received)
	case event%10 == 5:
		w.Stop(child.ID)
	case child.State == Running && event%10 == 6:
		w.session(child.ID).finish(errors.New("failed"))
	case child.State == Running:
		w.session(child.ID).answer("done")
	case !child.State.Active() && received[child.ID] == 0:
		w.collect(child.ID)
		received[child.ID]++
	}
}

func (w *world) deliver(received map[string]int) {
	for _, pending := range w.Pending() {
		w.Delivered(pending.ID)
		received[pending.ID[:8]]++
	}
}

func (w *world) checkQueue(limit int) {
	running, writers, waiting := 0, 0, []string{}
	for _, child := range w.List() {
		switch child.State {
		case Queued:
			waiting = append(waiting, child.Agent)
		case Running:
			running++
			if child.Agent == "worker" {
				writers++
			}
			assert.Equal(w.t, slices.Contains(waiting, child.Agent), false) // it overtook none of its kind
		default:
		}
	}
	assert.Equal(w.t, w.sessions(), running)
	assert.Equal(w.t, running <= limit && writers <= 1, true)
	if running < limit {
		assert.Equal(w.t, slices.Contains(waiting, "explore") || writers == 0 && len(waiting) > 0, false)
	}
}
