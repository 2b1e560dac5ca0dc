package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The limits on one message.
const (
	MaxMessage = 64 << 20 // bytes
	MaxDepth   = rawjson.MaxDepth
)

// The faults of one message.
var (
	ErrTooLarge  = errors.New("the message is larger than 64 MiB")
	ErrTooDeep   = rawjson.ErrTooDeep
	ErrMalformed = rawjson.ErrMalformed
)

// A Message is a call, a notification or an answer on its way to a [Transport].
type Message struct {
	ID     json.RawMessage // nil in a notification
	Method string          // empty in an answer
	Body   json.RawMessage // the params, the result or the error
	Failed bool            // whether Body is an error
}

// Append appends the message to dst as JSON on one line, with no line ending.
func (m Message) Append(dst []byte) []byte {
	return append(append(m.appendHead(dst), oneLine(m.Body)...), '}')
}

// IsCall reports whether the message expects an answer.
func (m Message) IsCall() bool { return m.Method != "" && m.ID != nil }

// AnsweredBy reports whether text, once received, answers this call.
func (m Message) AnsweredBy(text []byte) bool {
	for _, item := range batchIn(text) {
		if m.hasAnswer(open([]byte(item))) {
			return true
		}
	}
	return m.hasAnswer(open(text))
}

// IsAnswer reports whether the whole of text is one well-formed answer.
func IsAnswer(text []byte) bool {
	m, err := split(text)
	return err == nil && m.isAnswer()
}

func (m Message) hasAnswer(received envelope) bool {
	return received.isAnswer() && bytes.Equal(received.answerID(), m.ID)
}

// appendHead appends all that comes before the body.
func (m Message) appendHead(dst []byte) []byte {
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		dst = append(append(dst, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		dst = gjson.AppendJSONString(append(dst, `,"method":`...), m.Method)
		if len(m.Body) == 0 {
			return dst
		}
		return append(dst, `,"params":`...)
	case m.Failed:
		return append(dst, `,"error":`...)
	case len(m.Body) == 0:
		return append(dst, `,"result":null`...)
	}
	return append(dst, `,"result":`...)
}

// oneLine turns line breaks into spaces. JSON has them only between tokens.
func oneLine(raw []byte) []byte {
	for _, lineBreak := range []byte("\n\r") {
		if bytes.IndexByte(raw, lineBreak) >= 0 {
			raw = bytes.ReplaceAll(raw, []byte{lineBreak}, []byte(" "))
		}
	}
	return raw
}

// An envelope is a received message, split into slices of its text. The zero
// value stands for text that is not JSON-RPC.
type envelope struct {
	method                      string
	id, params, result, failure []byte
	fault                       error // why the params or result cannot be had
}

func (m *envelope) isCall() bool         { return m.method != "" && m.id != nil }
func (m *envelope) isNotification() bool { return m.method != "" && m.id == nil }
func (m *envelope) isAnswer() bool       { return m.method == "" && m.id != nil }

// answerID allows for peers that send our number back as a string.
func (m *envelope) answerID() []byte { return bytes.Trim(m.id, `"`) }

func (m *envelope) answer() answer {
	switch {
	case m.fault != nil:
		return answer{err: m.fault}
	case m.failure != nil:
		return answer{err: ParseError(m.failure)}
	case m.result == nil:
		return answer{result: []byte("null")}
	}
	return answer{result: m.result}
}

// open splits a message. If the message is damaged, the envelope has the fault, and the
// id if it can be found, so that only the call with that id fails.
func open(text []byte) envelope {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	m, err := split(text)
	if err != nil {
		return recoverEnvelope(text, text[max(0, len(text)-keptEnd):], err)
	}
	return m
}

// keptEnd is how much is kept of each end of a message that cannot be read whole.
const keptEnd = 4 << 10

// lastMembers matches the plain members at the end of an object. It cannot match
// inside a string, where quotes are escaped.
var lastMembers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:,\s*"\w+"\s*:\s*(?:-?\d+|"[^"\\]*")\s*)+}\s*$`)
})

// recoverEnvelope finds the call that a damaged or oversized message belongs to. Its id
// stands either before the body or after it, so the two ends are enough.
func recoverEnvelope(head, tail []byte, fault error) envelope {
	outline := []byte(`{"":0`)
	_ = rawjson.ScanObject(head, func(key, value []byte) {
		if len(value) <= keptEnd {
			outline = fmt.Appendf(outline, ",%s:%s", key, value)
		}
	})
	ending := lastMembers().Find(tail)
	if ending == nil || !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		ending = []byte("}")
	}
	m, _ := split(append(outline, ending...))
	m.fault = fault
	return m
}

// split reads the members of a message. The last of two equal keys counts, as in
// JavaScript. With an error it returns the members that came before the error.
func split(text []byte) (envelope, error) {
	var m envelope
	var isJSONRPC bool
	err := rawjson.ScanObject(text, func(key, value []byte) {
		if bytes.IndexByte(key, '\\') >= 0 {
			key = []byte(`"` + unquote(key) + `"`)
		}
		switch string(key) {
		case `"jsonrpc"`:
			isJSONRPC = string(value) == `"2.0"`
		case `"method"`:
			m.method = unquote(value)
		case `"id"`:
			m.id = unlessNull(value)
		case `"params"`:
			m.params = unlessNull(value)
		case `"result"`:
			m.result = value
		case `"error"`:
			m.failure = unlessNull(value)
		}
	})
	if !isJSONRPC {
		return envelope{}, err
	}
	return m, err
}

func unquote(value []byte) string { return gjson.ParseBytes(value).Str }

func unlessNull(value []byte) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}
