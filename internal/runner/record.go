package runner

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const recordVersion = 1

// A record is what is kept of a child, beside its conversation, in a folder
// that only the user can read.
type record struct {
	Version int    `json:"version"`
	Session string `json:"session"`
	Result  `json:"result"`

	Runs      int   `json:"runs"`
	Updates   int   `json:"updates"`
	Inherited int64 `json:"inherited"`        // bytes of the conversation that came from the parent
	ByUser    bool  `json:"byUser,omitempty"` // a person started it
	// WorkOnBranch is set by releases that committed the work of a worktree.
	WorkOnBranch  bool           `json:"keepWorktree,omitempty"`
	Budget        budget         `json:"budget,omitzero"`
	Notifications []Notification `json:"letters,omitempty"` // under the key that the first release wrote
	Collected     time.Time      `json:"collected,omitzero"`
	// Expires is for other sessions' runners, whose settings may differ.
	Expires time.Time `json:"expires"`
}

func childrenDir(dirs pi.Dirs) string { return dirs.Own("subagents").Path }

func (r *Runner) newChild(id string) *child {
	return &child{
		dir:    filepath.Join(childrenDir(r.options.Dirs), id),
		record: record{Version: recordVersion, Session: r.options.Session},
	}
}

func (c *child) id() string { return filepath.Base(c.dir) }

func (c *child) recordFile() textfile.File {
	return textfile.File{Path: filepath.Join(c.dir, "record.json"), Private: true}
}

// save writes the child's record. A failure is ignored, because this runner still has
// the child in memory.
func (r *Runner) save(c *child) {
	if c.Session == "" {
		return
	}
	c.Expires = c.expiry(r.inForce())
	if data, err := jsonrpc.Marshal(c.record); err == nil {
		_ = c.recordFile().Write(string(data))
	}
}

func (c *child) remove() { _ = os.RemoveAll(c.dir) } // the next runner tries again

// expiry is when the child's retention runs out.
func (c *child) expiry(settings settings) time.Time {
	switch {
	case c.State.Active():
		return time.Now().Add(longestRetention)
	case c.Collected.IsZero():
		return c.Ended.Add(settings.retention(false))
	}
	return c.Collected.Add(settings.retention(true))
}

func (c *child) expired(settings settings) bool {
	return !time.Now().Before(c.expiry(settings))
}

func (r *Runner) forgetExpired() {
	settings := r.inForce()
	r.forget(func(c *child) bool { return c.expired(settings) })
}

func (r *Runner) forget(chosen func(*child) bool) {
	for id, c := range r.children {
		if chosen(c) {
			delete(r.children, id)
			c.remove()
		}
	}
}

// restore loads this session's stored children, and removes other sessions' expired
// children.
func (r *Runner) restore() {
	entries, _ := os.ReadDir(childrenDir(r.options.Dirs)) // missing until the first launch
	for _, entry := range entries {
		c := r.newChild(entry.Name())
		c.Session = ""
		if info, err := entry.Info(); err == nil {
			c.Expires = info.ModTime().Add(longestRetention) // unless a record says otherwise
		}
		document, _ := jsonfile.Read(c.recordFile()) // a damaged record counts as none
		switch {
		case document.CheckVersion(recordVersion) != nil:
		case document.Root().Decode(&c.record) == nil && c.Session != "" && c.Session == r.options.Session:
			r.adopt(c)
		case time.Now().After(c.Expires):
			c.remove()
		}
	}
	r.forgetExpired()
}

// claim takes the lock that is held from the launch of a run to its end. It fails
// if another process has it.
func (c *child) claim() (*flock.Flock, bool) {
	lock := flock.New(filepath.Join(c.dir, "run.lock"))
	locked, err := lock.TryLock()
	return lock, locked || err != nil // Where files cannot be locked, nobody has it.
}

// SessionOf returns the [Options.Session] to which a stored child belongs, or "".
func SessionOf(dirs pi.Dirs, id string) string { return storedChild(dirs, id).Session }

func storedChild(dirs pi.Dirs, id string) record {
	c := child{dir: filepath.Join(childrenDir(dirs), filepath.Base(id))}
	document, _ := jsonfile.Read(c.recordFile()) // A damaged record counts as none.
	_ = document.Root().Decode(&c.record)
	return c.record
}

// adopt adds a stored child to the runner, unless another process is running it. A run
// that was cut off by the end of its process is marked as failed.
func (r *Runner) adopt(c *child) {
	if c.State.Active() {
		owner, ok := c.claim()
		if !ok {
			return
		}
		c.run = r.newRun(c, plan{}, owner)
		c.setChanges(c.run.collectChanges(c.Result))
		r.finish(c, Failed, "Pi or extension-settings ended during the run")
	}
	r.children[c.id()] = c
	r.spent += c.Budget.Earlier + c.Cost
	for i := range c.Notifications {
		c.Notifications[i].Wake = false // opening a session must not start a turn
	}
}
