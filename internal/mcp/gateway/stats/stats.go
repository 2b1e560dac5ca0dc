// Package stats counts the calls of MCP tools in a file of the project, to
// show which tools are worth making direct.
//
// Each session adds its own counts to the file under a lock, so any number of
// them add up exactly. The file holds names, counts and times, never an
// argument or a result. A file that holds anything else is never overwritten.
package stats

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const version = 1

// Totals are the content of the file.
type Totals struct {
	Version     int                `json:"version"`
	UpdatedAt   string             `json:"updatedAt"`
	ProjectRoot string             `json:"projectRoot"`
	Servers     map[string]*Server `json:"servers"`
}

// A Server has the counts of all its tools together, and those of each.
type Server struct {
	Counters
	Tools map[string]*Tool `json:"tools"`
}

// A Tool has the counts of one tool.
type Tool struct {
	Counters
	ErrorCodes map[string]int64 `json:"errorCodes"`
}

// Counters count calls. The times are as JavaScript's toISOString writes them,
// which sort as text.
type Counters struct {
	Calls         int64  `json:"calls"`
	Success       int64  `json:"success"`
	Errors        int64  `json:"errors"`
	DirectCalls   int64  `json:"directCalls"`
	ProxyCalls    int64  `json:"proxyCalls"`
	LastCalledAt  string `json:"lastCalledAt,omitempty"`
	LastSuccessAt string `json:"lastSuccessAt,omitempty"`
	LastErrorAt   string `json:"lastErrorAt,omitempty"`
}

const timeLayout = "2006-01-02T15:04:05.000Z"

func (c *Counters) add(more Counters) {
	c.Calls += more.Calls
	c.Success += more.Success
	c.Errors += more.Errors
	c.DirectCalls += more.DirectCalls
	c.ProxyCalls += more.ProxyCalls
	c.LastCalledAt = max(c.LastCalledAt, more.LastCalledAt)
	c.LastSuccessAt = max(c.LastSuccessAt, more.LastSuccessAt)
	c.LastErrorAt = max(c.LastErrorAt, more.LastErrorAt)
}

func (t *Totals) add(server, tool string, more Tool) {
	s := entry(&t.Servers, server)
	s.add(more.Counters)
	sum := entry(&s.Tools, tool)
	sum.add(more.Counters)
	if sum.ErrorCodes == nil {
		sum.ErrorCodes = map[string]int64{}
	}
	for code, count := range more.ErrorCodes {
		sum.ErrorCodes[code] += count
	}
}

func (t *Totals) addAll(more Totals) {
	for serverName, server := range more.Servers {
		for toolName, tool := range server.Tools {
			t.add(serverName, toolName, *tool)
		}
	}
}

// entry returns a map's value for key, making the map and the value if need be.
func entry[T any](m *map[string]*T, key string) *T {
	if *m == nil {
		*m = map[string]*T{}
	}
	if (*m)[key] == nil {
		(*m)[key] = new(T)
	}
	return (*m)[key]
}

// Read returns the totals in a file. A missing file has none.
func Read(file textfile.File) (Totals, error) {
	document, err := jsonfile.Read(file)
	if err != nil {
		return Totals{}, err
	}
	return decode(document)
}

// decode refuses a document unless all of it would survive being written back.
func decode(d *jsonfile.Document) (Totals, error) {
	var totals Totals
	if !d.Exists() || strings.TrimSpace(d.Content()) == "" && filepath.Ext(d.Path()) == ".json" {
		return totals, nil
	}
	if d.Get("version").IsNumber() && d.Get("servers").IsObject() {
		// It looks like ours, so say what is wrong with it and where.
		if err := cmp.Or(d.CheckVersion(version), d.Root().Decode(new(Totals))); err != nil {
			return totals, err
		}
	}
	decoder := json.NewDecoder(strings.NewReader(d.Root().Raw))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&totals) != nil || totals.Version != version || totals.Servers == nil {
		return Totals{}, problem.Problem{
			File:    d.Path(),
			Message: "holds something other than the statistics of MCP calls",
			Next:    `give "captureStats" another "path", or move the file away`,
		}
	}
	return totals, nil
}
