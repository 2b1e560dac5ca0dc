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
	ID     string    `json:"id"`
	Text   string    `json:"text"`
	Update bool      `json:"update"`
	Wake   bool      `json:"wake"` // an idle parent should take a turn for it
	Posted time.Time `json:"posted"`
}

func (c *child) resultLetterID() string { return fmt.Sprintf("%s/result/%d", c.ID, c.Runs) }

func (c *child) post(letter Notification) {
	letter.Posted = time.Now()
	c.Letters = append(c.Letters, letter)
}

func (c *child) dropLetter(id string) {
	c.Letters = slices.DeleteFunc(c.Letters, func(l Notification) bool { return l.ID == id })
}

// Pending returns the notifications that the parent has yet to get, oldest first. Each
// stays until [Runner.Delivered] or [Runner.Collect] says that it has.
func (r *Runner) Pending() []Notification {
	r.mu.Lock()
	defer r.mu.Unlock()
	notifications := []Notification{}
	for _, c := range r.children {
		notifications = append(notifications, c.Letters...)
	}
	slices.SortStableFunc(notifications, func(a, b Notification) int { return a.Posted.Compare(b.Posted) })
	return notifications
}

// AwaitNotifications returns when there is a letter, or none can come, or ctx ends.
func (r *Runner) AwaitNotifications(ctx context.Context) {
	r.await(ctx, func() bool {
		for _, c := range r.children {
			if len(c.Letters) > 0 {
				return true
			}
		}
		return r.running+len(r.queue) == 0
	})
}

// Delivered says that a letter is in the parent's conversation.
func (r *Runner) Delivered(letterID string) {
	id, _, _ := strings.Cut(letterID, "/")
	_ = r.with(id, func(c *child) error { // a child that is gone has no notifications
		c.dropLetter(letterID)
		r.save(c)
		return nil
	})
}
