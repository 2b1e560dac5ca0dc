// Package adapter turns an extension's settings into typed values and back.
// It is the only place where that happens: the store beneath it holds text.
//
// An extension declares its settings once, in a table that binds each to a
// field of its own struct. Loading, saving and the menu's definitions all come
// from that table.
//
// Each scope is read on its own, and the project's value overrides the global
// one, setting by setting. A value that is malformed or out of range is
// dropped and reported, so the one below it applies: loading never fails. A save
// writes what it is given to one scope, and copies nothing from the other.
package adapter

import (
	"fmt"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/trust"
)

// Aliases for types of the underlying packages, so that callers import only this package.
type (
	// Options says where the files are. The zero value means Pi's default locations.
	Options = settingsstore.Options
	// A Scope is a place that a value can come from.
	Scope = settingsstore.Scope
	// An Extension is a name and the definitions that the menu shows.
	Extension = registry.Extension
	// An Option is one item that a [Selection] offers.
	Option = registry.Option
)

// The scopes, from the strongest to the weakest.
const (
	Project = settingsstore.Project
	Global  = settingsstore.Global
	Default = settingsstore.Default
)

// A Problem is an error that says where a file is wrong, why, and what to do
// about it. Its fields are File, Line, Column, Message, Next and Err.
type Problem = problem.Problem

// An Approval says how to tell whether the project is trusted. See [trust.Approval].
type Approval = trust.Approval

// The ways to tell whether the project is trusted.
const (
	AsSaved     = trust.AsSaved // by Pi's trust.json
	Approved    = trust.Approved
	NotApproved = trust.NotApproved
)

// An Adapter loads and saves one extension's settings, which are the fields of
// T. It is safe for concurrent use, and is meant to be kept.
type Adapter[T any] struct {
	store   *settingsstore.Store
	declare func(*T) []Setting
	table   table
	latest  atomic.Pointer[Loaded[T]]
}

// Open returns the adapter for the settings stored under name. The function
// declare returns the table, with each setting bound to a field of its
// argument; it is called again for each load. Open reads nothing, and fails if
// the table contradicts itself.
func Open[T any](name string, declare func(*T) []Setting, options Options) (*Adapter[T], error) {
	table := newTable(name, declare(new(T)))
	if err := table.check(); err != nil {
		return nil, err
	}
	store, err := settingsstore.Open(options)
	if err != nil {
		return nil, err
	}
	return &Adapter[T]{store: store, declare: declare, table: table}, nil
}

// Describe returns a table's definitions, as Pi's registration event carries
// them. Structured settings are there too, marked to stay out of the menu.
func Describe[T any](name string, declare func(*T) []Setting) Extension {
	return newTable(name, declare(new(T))).describe()
}

// Describe returns the adapter's definitions, as [Describe] does.
func (a *Adapter[T]) Describe() Extension { return a.table.describe() }

// Publish registers the definitions, so that the menu and the command line
// know them. It touches nothing if they are registered already.
func (a *Adapter[T]) Publish() error {
	return registry.New(a.store).Register(a.Describe())
}

// Path returns the name of a scope's file, which need not exist.
func (a *Adapter[T]) Path(scope Scope) string { return a.store.Path(scope) }

// A table is an extension's settings, bound to one struct.
type table struct {
	name   string
	fields []field
}

func newTable(name string, settings []Setting) table {
	t := table{name: name}
	for _, setting := range settings {
		t.fields = append(t.fields, setting.bind())
	}
	return t
}

func (t table) key(id string) settingsstore.Key { return settingsstore.Key{Extension: t.name, ID: id} }

func (t table) describe() Extension {
	extension := Extension{Name: t.name}
	for _, f := range t.fields {
		extension.Settings = append(extension.Settings, f.Definition)
	}
	return extension
}

func (t table) check() error {
	for _, f := range t.fields {
		if err := f.check(); err != nil {
			return fmt.Errorf("%s cannot define %q: %w", t.name, f.ID, err)
		}
	}
	return t.describe().Check()
}
