package rawjson

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// A Splice replaces the bytes from Start up to End with Text.
type Splice struct {
	Start, End int
	Text       string
}

// Replace returns the splice that puts text in the place of value.
func Replace(value gjson.Result, text string) Splice {
	return Splice{value.Index, End(value), text}
}

// End returns the offset just after value.
func End(value gjson.Result) int { return value.Index + len(value.Raw) }

// Apply returns text with the splices made, or text itself if there are none.
// Splices at one offset keep their order, and two removals may overlap.
func Apply(text string, splices []Splice) string {
	if len(splices) == 0 {
		return text
	}
	slices.SortStableFunc(splices, func(a, b Splice) int { return cmp.Compare(a.Start, b.Start) })
	pieces := make([]string, 0, 2*len(splices)+1)
	done := 0
	for _, s := range splices {
		pieces = append(pieces, text[done:max(done, s.Start)], s.Text)
		done = max(done, s.End)
	}
	return strings.Join(append(pieces, text[done:]), "")
}

// String returns b as a string without copying it, because a message may be
// 64 MiB and gjson reads only strings. Nobody may write to b afterwards.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes is the reverse of [String]. Nobody may write to the result.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
