package jsonfile

import (
	"encoding/json"
	"errors"
	"iter"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Value is a JSON value that knows its place in a document. Raw is strict
// JSON, Str is a string's text, and Exists tells a missing value from null.
type Value struct {
	gjson.Result
	// Key is the value's name in its object.
	Key string

	document *Document
	// start is the offset of the key, or else of the value. A missing value has the offset
	// of its nearest existing ancestor, so that a problem still gets a line.
	start int
}

// Get follows a path of literal keys. Of two equal keys the last counts.
func (v Value) Get(path ...string) Value {
	for _, key := range path {
		found := Value{Key: key, document: v.document, start: v.start}
		for member := range v.Written() {
			if member.Key == key {
				found = member
			}
		}
		v = found
	}
	return v
}

// Written yields an object's members as they stand in the file, repeated keys
// too. Any other value has none.
func (v Value) Written() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsObject() {
			v.ForEach(func(key, value gjson.Result) bool {
				return yield(Value{Result: value, Key: key.Str, document: v.document, start: key.Index})
			})
		}
	}
}

// Members returns an object's members as JavaScript has them: a repeated key
// stands where it was first written, with its last value.
func (v Value) Members() []Value {
	var members []Value
	places := map[string]int{}
	for member := range v.Written() {
		if place, repeated := places[member.Key]; repeated {
			members[place] = member
			continue
		}
		places[member.Key] = len(members)
		members = append(members, member)
	}
	return members
}

// Items returns an array's items. Any other value has none.
func (v Value) Items() []Value {
	var items []Value
	if v.IsArray() {
		v.ForEach(func(_, item gjson.Result) bool {
			items = append(items, Value{Result: item, document: v.document, start: item.Index})
			return true
		})
	}
	return items
}

// IsString reports whether the value is a JSON string.
func (v Value) IsString() bool { return v.Type == gjson.String }

// IsNumber reports whether the value is a JSON number.
func (v Value) IsNumber() bool { return v.Type == gjson.Number }

// IsNull reports whether the value is a written null.
func (v Value) IsNull() bool { return v.Type == gjson.Null && v.Exists() }

// Scalar returns a string's text, or a number or boolean as it was typed, so
// that 1.0 stays 1.0. Any other value has no text.
func (v Value) Scalar() (string, bool) {
	switch {
	case v.IsString():
		return v.Str, true
	case v.IsNumber(), v.IsBool():
		return v.Raw, true
	}
	return "", false
}

// Kind names the value's type for a message: "a string", "a list", "null".
func (v Value) Kind() string {
	switch {
	case v.IsString():
		return "a string"
	case v.IsNumber():
		return "a number"
	case v.IsBool():
		return "a boolean"
	case v.IsArray():
		return "a list"
	case v.IsObject():
		return "an object"
	case v.IsNull():
		return "null"
	}
	return "nothing"
}

// Decode stores the value in target as encoding/json does. A missing value
// leaves target alone. A mismatch is a problem at its place in the file.
func (v Value) Decode(target any) error {
	if !v.Exists() {
		return nil
	}
	err := json.Unmarshal([]byte(v.Raw), target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset := v.Index + min(max(int(mismatch.Offset)-1, 0), len(v.Raw))
		return v.document.text.Problem(offset, "unexpected "+mismatch.Value+" for "+rawjson.Quote(mismatch.Field), "correct it or remove it")
	}
	if err != nil {
		return v.Problem(err.Error(), "correct it or remove it")
	}
	return nil
}

// Line returns the line, from 1, on which the value or its key starts.
func (v Value) Line() int { return v.document.text.Line(v.start) }

// Problem returns a problem at the value or its key.
func (v Value) Problem(message, next string) problem.Problem {
	return v.document.text.Problem(v.start, message, next)
}

// end returns the offset after the value.
func (v Value) end() int { return v.Index + len(v.Raw) }
