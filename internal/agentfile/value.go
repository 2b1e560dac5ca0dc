package agentfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Kind is the type of a [Value].
type Kind int

// The kinds of value. Missing is the kind of an absent key.
const (
	Missing Kind = iota
	Null
	String
	Bool
	Number
	List
	Map
)

// String names the kind for a message: "a string", "a list", "null".
func (k Kind) String() string {
	return [...]string{"nothing", "null", "a string", "a boolean", "a number", "a list", "a map"}[k]
}

// A Value is a part of the front matter that knows its place in the file.
type Value struct {
	// Key is the value's name in its map.
	Key  string
	Kind Kind
	// Text is a string, a boolean or a number as written, less any quotes.
	Text string
	// Line counts from 1. It is that of the key, if there is one.
	Line int

	file   string
	column int
	node   *yaml.Node
}

// newValue returns node as a Value, with the line and column of place.
func newValue(file string, place, node *yaml.Node) Value {
	node = resolved(node)
	value := Value{Kind: kindOf(node), Line: place.Line, file: file, column: place.Column, node: node}
	if value.Kind != Null {
		value.Text = node.Value
	}
	return value
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func kindOf(node *yaml.Node) Kind {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		return Map
	case node.Kind == yaml.SequenceNode:
		return List
	case tag == "!!null":
		return Null
	case tag == "!!bool":
		return Bool
	case tag == "!!int", tag == "!!float":
		return Number
	}
	return String
}

// Blank reports whether the key was written with nothing after it, and not with "null".
func (v Value) Blank() bool { return v.Kind == Null && v.node.Value == "" }

// Members returns a map's members in the order written. Any other value has none.
func (v Value) Members() []Value {
	if v.Kind != Map {
		return nil
	}
	members := make([]Value, len(v.node.Content)/2)
	for i := range members {
		key := v.node.Content[2*i]
		members[i] = newValue(v.file, key, v.node.Content[2*i+1])
		members[i].Key = resolved(key).Value
	}
	return members
}

// Get returns the member of a map with that key, or a missing value.
func (v Value) Get(key string) Value {
	for _, member := range v.Members() {
		if member.Key == key {
			return member
		}
	}
	return Value{Key: key, file: v.file}
}

// Items returns a list's items. Any other value has none.
func (v Value) Items() []Value {
	if v.Kind != List {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, item := range v.node.Content {
		items[i] = newValue(v.file, item, item)
	}
	return items
}

// Problem returns a problem at the value or its key.
func (v Value) Problem(message, next string) problem.Problem {
	return problem.Problem{File: v.file, Line: v.Line, Column: v.column, Message: message, Next: next}
}
