package textfile

import "time"

// QuietPeriod is how long a file that looks unfinished must stay unchanged to be
// believed. Other programs truncate a file and then write it, with no lock.
const QuietPeriod = 250 * time.Millisecond

const pollInterval = time.Millisecond

// staysStill waits until the snapshot's file has been unchanged for long
// enough, and reports false as soon as it changes.
func (s snapshot) staysStill() bool {
	// The bound is for a file dated in the future.
	deadline := time.Now().Add(min(QuietPeriod, QuietPeriod-s.stamp.age()))
	for time.Now().Before(deadline) {
		time.Sleep(pollInterval)
		if s.restamped() {
			return false
		}
	}
	return !s.outdated()
}

// awaitContent reads a file again that was caught between another program's
// truncation and its write. For that instant a policy would have no rules.
func (f File) awaitContent(s snapshot) snapshot {
	if !s.justTruncated() {
		return s
	}
	for deadline := time.Now().Add(QuietPeriod); s.justTruncated() && time.Now().Before(deadline) && !s.staysStill(); {
		s = f.snapshot()
	}
	return s
}

func (s snapshot) justTruncated() bool {
	return s.err == nil && s.stamp.exists && s.data == ""
}
