package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Notification is a background child's result or update, on its way to the parent.
type Notification struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// NextStep is the end of Text that is only for the model.
	NextStep string    `json:"nextStep,omitempty"`
	Update   bool      `json:"update"`
	Wake     bool      `json:"wake"` // an idle parent should take a turn for it
	Posted   time.Time `json:"posted"`
}

func (c *child) resultID() string { return fmt.Sprintf("%s/result/%d", c.ID, c.Runs) }

func (c *child) post(n Notification) {
	n.Posted = time.Now()
	c.Notifications = append(c.Notifications, n)
}

func (c *child) dropNotification(id string) {
	c.Notifications = slices.DeleteFunc(c.Notifications, func(n Notification) bool { return n.ID == id })
}

// Pending returns the notifications that the parent has yet to get, oldest first. Each
// stays until [Runner.Delivered] or [Runner.Collect] says that it has.
func (r *Runner) Pending() []Notification {
	r.mu.Lock()
	defer r.mu.Unlock()
	notifications := []Notification{}
	for _, c := range r.children {
		notifications = append(notifications, c.Notifications...)
	}
	slices.SortStableFunc(notifications, func(a, b Notification) int { return a.Posted.Compare(b.Posted) })
	return notifications
}

// awaitNotifications returns when there is a notification, or none can come, or ctx ends.
func (r *Runner) awaitNotifications(ctx context.Context) {
	r.await(ctx, func() bool {
		for _, c := range r.children {
			if len(c.Notifications) > 0 {
				return true
			}
		}
		return r.running+len(r.queue) == 0
	})
}

// Delivered says that a notification is in the parent's conversation.
func (r *Runner) Delivered(notificationID string) {
	id, _, _ := strings.Cut(notificationID, "/")
	_ = r.with(id, func(c *child) error { // a child that is gone has no notifications
		c.dropNotification(notificationID)
		r.save(c)
		return nil
	})
}

// Moment is a point at which the bridge can add messages to the parent's conversation.
type Moment string

// The moments, other than when the parent is idle.
const (
	BetweenTurns Moment = "turn"
	BeforeExit   Moment = "exit" // Pi is in print mode, and would not wait for the children
)

// Deliverable returns the notifications that may be delivered at this moment. Results
// are held back while the parent is working, like Pi's follow-up messages.
func (r *Runner) Deliverable(ctx context.Context, moment Moment) []Notification {
	if moment == BeforeExit {
		r.awaitNotifications(ctx)
	}
	return slices.DeleteFunc(r.Pending(), func(n Notification) bool { return moment == BetweenTurns && !n.Update })
}
