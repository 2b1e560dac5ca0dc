// Package subagents reads the definitions and the settings of Pi's subagents, and
// chooses their models.
//
// A [Roster] finds an [Agent]. An agent whose definition cannot be understood
// refuses to start, so it never runs with more tools than were written.
//
// A [Router] gives an agent its [Route]. Routing never leaves the parent's
// provider or family unless a request or a definition names a model. It never
// takes a smaller model that costs more than the parent's, and every choice comes
// with its reason.
//
// [OpenSettings] returns the [Store] of the [Settings]. The package starts no process.
package subagents
