package stats

import (
	"cmp"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// coreShare is the part of all calls, in percent, that the core tools cover.
const coreShare = 90

// A Row is one tool's place among all.
type Row struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Counters
	ErrorCodes map[string]int64 `json:"errorCodes,omitempty"`
	// Core marks the fewest tools that together have coreShare of the calls.
	Core bool `json:"core"`
}

// A Ranking has the tools that were called, the most called first.
type Ranking []Row

// Ranking returns the tools in the order of their calls.
func (t Totals) Ranking() Ranking {
	rows := Ranking{}
	for serverName := range t.Servers {
		for toolName, tool := range entry(&t.Servers, serverName).Tools {
			if tool != nil && tool.Calls > 0 {
				rows = append(rows, Row{Server: serverName, Tool: toolName, Counters: tool.Counters, ErrorCodes: tool.ErrorCodes})
			}
		}
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool))
	})
	all, covered := rows.Calls(), int64(0)
	for i := 0; i < len(rows) && covered*100 < all*coreShare; i++ {
		rows[i].Core = true
		covered += rows[i].Calls
	}
	return rows
}

// Calls returns the number of calls of all the tools.
func (r Ranking) Calls() (calls int64) {
	for _, row := range r {
		calls += row.Calls
	}
	return calls
}

// Core returns the rows that are marked so.
func (r Ranking) Core() Ranking {
	return slices.DeleteFunc(slices.Clone(r), func(row Row) bool { return !row.Core })
}

// A Promotion is the core tools of one server that are not direct yet.
type Promotion struct {
	Server string   `json:"server"`
	Tools  []string `json:"tools"`
	// File is where they were made direct, once they are.
	File string `json:"file,omitempty"`
}

// Promotions returns what [Ranking.Promote] would do.
func (r Ranking) Promotions(cfg *config.Config) []Promotion {
	var promotions []Promotion
	for _, row := range r.Core() {
		if server, err := cfg.Server(row.Server); err != nil || !server.CanMakeDirect(row.Tool) {
			continue
		}
		i := slices.IndexFunc(promotions, func(p Promotion) bool { return p.Server == row.Server })
		if i < 0 {
			i, promotions = len(promotions), append(promotions, Promotion{Server: row.Server})
		}
		promotions[i].Tools = append(promotions[i].Tools, row.Tool)
	}
	return promotions
}

// Promote makes the core tools direct. It returns what it did, even if it then failed.
func (r Ranking) Promote(cfg *config.Config) ([]Promotion, error) {
	promotions := r.Promotions(cfg)
	for i, p := range promotions {
		var err error
		if promotions[i].File, err = cfg.MakeDirect(p.Server, p.Tools); err != nil {
			return promotions[:i], err
		}
	}
	return promotions, nil
}
