// Package subagents is the vocabulary of delegation in Pi: the settings that
// govern subagents, the agents that can be started, and the model that each
// one gets.
//
// Routing never leaves the parent's provider, family or version unless a
// request or a definition names a model, and every choice comes with its
// reason. An agent whose definition cannot be understood refuses to start, so
// it never runs with wider tools than were written.
//
// The package starts no process, and reaches its settings only through package
// adapter.
package subagents
