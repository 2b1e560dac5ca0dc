package result

import (
	"fmt"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Reader is a model that can call ReadResult. It can read the results that it
// has been given, and no others. It is safe for concurrent use.
type Reader struct {
	// direct says that it has no CallTool, and calls ReadResult by name.
	direct bool

	mu    sync.Mutex
	given []string
}

// NewReader returns a reader that has already been given the results with these ids.
func NewReader(direct bool, given []string) *Reader {
	return &Reader{direct: direct, given: slices.Clone(given)}
}

// Given returns the ids of the reader's results, oldest first.
func (r *Reader) Given() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.given)
}

func (r *Reader) give(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.given = append(r.given, id)
}

// call writes a call of ReadResult that the model can copy.
func (r *Reader) call(q query) string {
	arguments, _ := rawjson.Marshal(q) // Strings and numbers always encode.
	if r.direct {
		return fmt.Sprintf("%s(%s)", names.ReadResult, arguments)
	}
	return fmt.Sprintf(`%s({"name":%q,"arguments":%s})`, names.CallTool, names.ReadResult, arguments)
}

// keep saves a text for the reader, and returns its file.
func (g *Guard) keep(text string, reader *Reader) (path string, err error) {
	path, err = g.store.save(rawjson.Bytes(text), textExtension)
	if err == nil && reader != nil {
		reader.give(idOf(path))
	}
	return path, err
}
