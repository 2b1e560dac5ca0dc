package overview

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const (
	// fewItems is how many items of a list are shown, and how many members of an object within an item.
	fewItems = 3
	// shortList is the size in bytes up to which a list outside any item is shown whole, like the names of a table's columns.
	shortList = 400
	// longestText and longestURL are the lengths in characters at which strings are clipped.
	longestText = 80
	longestURL  = 32
	// closingTokens are kept back for the mark and the bracket that end a container.
	closingTokens = 8
)

// A sampler writes the first values of some JSON until it has no room left.
type sampler struct {
	text strings.Builder
	room int // in tokens
}

func (s *sampler) write(text string) {
	s.text.WriteString(text)
	s.room -= estimateTokens(text)
}

// value writes a value. Its nesting is 0 outside any list, 1 for a list's item, and more within an item.
func (s *sampler) value(value gjson.Result, depth, nesting int) {
	switch {
	case value.IsArray():
		s.container(value, "[]", depth, nesting)
	case value.IsObject():
		s.container(value, "{}", depth, nesting)
	default:
		s.write(clip(value))
	}
}

func (s *sampler) container(container gjson.Result, brackets string, depth, nesting int) {
	isList := container.IsArray() || isTable(container)
	total := length(container)
	wanted := total
	switch {
	case depth == maxDepth, nesting > 3:
		wanted = 0
	case isList && nesting == 0 && len(container.Raw) <= shortList:
	case isList && nesting > 1:
		wanted = 1
	case isList, nesting > 1:
		wanted = fewItems
	}
	if isList || nesting > 0 {
		nesting++
	}

	s.write(brackets[:1])
	s.room -= closingTokens
	shown := 0
	needed := 0 // A list's next item is not begun unless it is likely to fit.
	for key, member := range container.ForEach {
		label := ""
		if container.IsObject() {
			label = spell(printable.Truncate(key.Str, longestName)) + ":"
		}
		if shown > 0 {
			label = "," + label
		}
		if shown == wanted || s.room <= max(needed, estimateTokens(label+clip(member))) {
			break
		}
		before := s.room
		s.write(label)
		s.value(member, depth+1, nesting)
		shown++
		if isList {
			needed = before - s.room
		}
	}
	s.room += closingTokens
	switch shown {
	case total:
	case 0:
		s.write("…")
	default:
		s.write(fmt.Sprintf(",…%d more", total-shown))
	}
	s.write(brackets[1:])
}

// clip returns a scalar as it is shown, and "" for an object or an array.
func clip(value gjson.Result) string {
	switch {
	case value.Type == gjson.JSON:
		return ""
	case value.Type != gjson.String:
		return printable.Truncate(value.Raw, longestText)
	case strings.HasPrefix(value.Str, "https://"):
		return rawjson.Quote(printable.Truncate(value.Str, longestURL))
	}
	return rawjson.Quote(printable.Truncate(value.Str, longestText))
}
