package overview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

const (
	// maxDepth also bounds the time, since gjson reads a value once for each level above it.
	maxDepth = 10
	// maxFields is the most keys of a record. An object with more is a table, whose keys are data.
	maxFields = 150
	// longestName is the length in characters at which a key is clipped.
	longestName = 60
)

// shape summarizes all the values at one position in the JSON, such as the "user" of
// every item in a list.
type shape struct {
	scalars []string // the names of types, in the order met
	tooDeep bool     // there were objects or arrays, which were not read

	records    int // how many objects had fields
	fields     []*field
	byName     map[string]*field
	moreFields bool // some fields were not kept
	shown      int  // how many of the fields are written

	items *collection // of arrays
	table *collection // of objects whose keys are data
}

type field struct {
	name    string
	present int // in how many records
	shape   shape
}

// A collection is the shape of items, with the range of their number.
type collection struct {
	fewest, most int
	shape        shape
}

func (s *shape) add(value gjson.Result, depth int) {
	switch {
	case value.Type != gjson.JSON:
		if name := typeName(value); !slices.Contains(s.scalars, name) {
			s.scalars = append(s.scalars, name)
		}
	case depth == maxDepth:
		s.tooDeep = true
	case value.IsArray():
		s.items = s.items.with(value, depth)
	case isTable(value):
		s.table = s.table.with(value, depth)
	default:
		s.addRecord(value, depth)
	}
}

func typeName(scalar gjson.Result) string {
	switch scalar.Type {
	case gjson.String:
		return "string"
	case gjson.Number:
		return "number"
	case gjson.Null:
		return "null"
	default:
		return "bool"
	}
}

func isTable(object gjson.Result) bool {
	return strings.Count(object.Raw, ":") > maxFields && length(object) > maxFields
}

func length(container gjson.Result) (count int) {
	for range container.ForEach {
		count++
	}
	return count
}

// with adds a container's items. The collection is nil before the first.
func (c *collection) with(container gjson.Result, depth int) *collection {
	isFirst := c == nil
	if isFirst {
		c = &collection{}
	}
	count := 0
	for _, item := range container.ForEach {
		c.shape.add(item, depth+1)
		count++
	}
	if isFirst || count < c.fewest {
		c.fewest = count
	}
	c.most = max(c.most, count)
	return c
}

func (s *shape) addRecord(record gjson.Result, depth int) {
	if s.byName == nil {
		s.byName = map[string]*field{}
	}
	s.records++
	for key, value := range record.ForEach {
		f := s.byName[key.Str]
		if f == nil && len(s.fields) == maxFields {
			s.moreFields = true
			continue
		}
		if f == nil {
			f = &field{name: key.Str}
			s.fields = append(s.fields, f)
			s.byName[f.name] = f
		}
		f.present++
		f.shape.add(value, depth+1)
	}
}

// choose sets which fields are written. It goes level by level, so that the
// fields of the items are all named before those of any object within them.
func (s *shape) choose(tokens int) {
	queue := []*shape{s}
	for ; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		for _, c := range []*collection{next.items, next.table} {
			if c != nil {
				queue = slices.Insert(queue, 1, &c.shape) // Items are on the level of their array.
			}
		}
		for _, f := range next.fields[next.shown:] {
			tokens -= estimateTokens(next.describe(f) + ",")
			if tokens < 0 {
				return
			}
			next.shown++
			queue = append(queue, &f.shape)
		}
	}
}

// String writes the shape as in [30 × {id:number,title,user:{…18 fields}|null}].
func (s *shape) String() string {
	var types []string
	if s.items != nil {
		types = append(types, "["+s.items.String()+"]")
	}
	if s.table != nil {
		types = append(types, "{keys: "+s.table.String()+"}")
	}
	if s.records > 0 {
		types = append(types, "{"+s.describeFields()+"}")
	}
	if s.tooDeep {
		types = append(types, "…")
	}
	return strings.Join(append(types, s.scalars...), "|")
}

func (c *collection) String() string {
	switch {
	case c.most == 0:
		return ""
	case c.fewest == c.most:
		return fmt.Sprintf("%d × %s", c.most, &c.shape)
	}
	return fmt.Sprintf("%d-%d × %s", c.fewest, c.most, &c.shape)
}

func (s *shape) describeFields() string {
	var parts []string
	for _, f := range s.fields[:s.shown] {
		parts = append(parts, s.describe(f))
	}
	switch hidden := len(s.fields) - s.shown; {
	case s.moreFields:
		parts = append(parts, "…more fields")
	case hidden == 1:
		parts = append(parts, "…1 field")
	case hidden > 1:
		parts = append(parts, fmt.Sprintf("…%d fields", hidden))
	}
	return strings.Join(parts, ",")
}

func (s *shape) describe(f *field) string {
	text := spell(printable.Truncate(f.name, longestName))
	if f.present < s.records {
		text += "?"
	}
	if types := f.shape.String(); types != "string" {
		text += ":" + types
	}
	return text
}
