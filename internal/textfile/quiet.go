package textfile

import "time"

// QuietPeriod is how long an empty or malformed file must stay unchanged before it is
// taken as it is. Other programs truncate a file and then write it, with no lock.
const QuietPeriod = 250 * time.Millisecond

const pollInterval = time.Millisecond

// awaitQuiet waits until the snapshot's file has been unchanged for [QuietPeriod]. It
// returns false as soon as the file changes.
func (s snapshot) awaitQuiet() bool {
	// The bound is for a file dated in the future.
	deadline := time.Now().Add(min(QuietPeriod, QuietPeriod-s.stamp.age()))
	for time.Now().Before(deadline) {
		time.Sleep(pollInterval)
		if s.stampChanged() {
			return false
		}
	}
	return !s.outdated()
}

// awaitContent reads an empty file again until it has content or stays empty. The file
// may have been caught between another program's truncation and its write, and for that
// instant a policy would have no rules.
func (f File) awaitContent(s snapshot) snapshot {
	deadline := time.Now().Add(QuietPeriod)
	for s.justTruncated() && time.Now().Before(deadline) {
		if s.awaitQuiet() {
			break // The file really is empty.
		}
		s = f.snapshot()
	}
	return s
}

func (s snapshot) justTruncated() bool {
	return s.err == nil && s.stamp.exists && s.data == ""
}
