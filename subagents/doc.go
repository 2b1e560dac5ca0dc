// Package subagents has the settings that govern Pi's subagents, the agents that
// can be started, and the tools and the model that each one gets.
//
// Routing never leaves the parent's provider or family unless a request or a
// definition names a model. It never takes a smaller model that costs more than
// the parent's, and every choice comes with its reason. An agent whose
// definition cannot be understood refuses to start, so it never runs with more
// tools than were written.
//
// The package starts no process, and reaches its settings only through package
// adapter.
package subagents
