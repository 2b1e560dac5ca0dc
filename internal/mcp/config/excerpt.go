package config

import (
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// An excerpt is a JSON object made of the parts of another file, each on the
// line that it has there. One reader then serves every file, and its problems
// point to the right line, though not to the right column.
type excerpt struct {
	members []string
	breaks  int // line breaks so far
}

// add adds a member, which must not stand above the one before it.
func (e *excerpt) add(line int, key, value string) {
	member := strings.Repeat("\n", max(line-1-e.breaks, 0)) + rawjson.Quote(key) + ":" + value
	e.members = append(e.members, member)
	e.breaks += strings.Count(member, "\n")
}

func (e *excerpt) String() string { return "{" + strings.Join(e.members, ",") + "}" }
