package jsonrpc

import "github.com/extensionsettings/extension-settings/internal/rawjson"

const (
	maxOutline       = 4 << 10
	maxOutlineString = 256
)

// An outliner keeps the top level of a JSON object that is too large or too
// damaged to parse: {"result":{…},"id":7} becomes {"result":{},"id":7}. That
// is enough to tell which call it belongs to, wherever the id stands.
type outliner struct {
	kept        []byte
	depth       int
	stringStart int // in kept, after the opening quote
	inString    bool
	escaped     bool
	dropping    bool // the rest of a long string
}

func (o *outliner) write(text []byte) {
	for i := 0; i < len(text); i++ {
		if o.inString && !o.escaped && o.dropping {
			if i = rawjson.SkipPlain(text, i); i == len(text) {
				return
			}
		}
		if o.inString {
			o.stringByte(text[i])
		} else {
			o.structureByte(text[i])
		}
	}
}

func (o *outliner) stringByte(c byte) {
	o.inString = o.escaped || c != '"'
	o.escaped = !o.escaped && c == '\\'
	if !o.dropping && len(o.kept)-o.stringStart >= maxOutlineString {
		o.kept, o.dropping = o.kept[:o.stringStart], true
	}
	if !o.dropping || !o.inString {
		o.keep(c)
	}
}

func (o *outliner) structureByte(c byte) {
	switch c {
	case ' ', '\t', '\r', '\n':
	case '{', '[':
		o.keep(c)
		o.depth++
	case '}', ']':
		o.depth--
		o.keep(c)
	case '"':
		o.keep(c)
		o.inString, o.dropping, o.stringStart = true, o.depth > 1, len(o.kept)
	default:
		o.keep(c)
	}
}

func (o *outliner) keep(c byte) {
	if o.depth <= 1 && len(o.kept) < maxOutline {
		o.kept = append(o.kept, c)
	}
}

func (o *outliner) outline() []byte { return o.kept }
