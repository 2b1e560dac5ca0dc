package textfile

import "time"

// A stamp is what the system says of a file without opening it. The zero
// stamp is that of a missing file.
type stamp struct {
	exists, regular bool
	device, inode   uint64
	size            int64
	// changed is the last change of any kind, in nanoseconds since 1970.
	changed int64
}

// File systems date a change by a clock that ticks rarely, so two writes in
// one tick leave one stamp. These bounds are generous for each kind.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 3 * time.Second // FAT and HFS+ keep whole seconds
)

func (s stamp) age() time.Duration {
	return time.Since(time.Unix(0, s.changed))
}

// reliable reports whether any change from now on will give another stamp. A file that
// was changed within the current tick could change again and keep its stamp.
func (s stamp) reliable() bool {
	if !s.exists {
		return true
	}
	tick := fineTick
	if s.changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	return stampsShowEveryChange && s.age() > tick
}
