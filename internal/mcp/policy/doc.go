// Package policy is the one engine that decides MCP calls: allow, ask or deny, and why.
//
// It reads the policy files of pi-permission-system. Every other restriction, from
// mcp.json, an import, Pi's command line or an agent's file, comes to it as a
// [Restriction] and goes through the same matcher. It guarantees that
//
//   - the strictest matching rule decides, and a later rule makes an exception
//     to an earlier one only if it lies wholly within it;
//   - a deny or an ask matches if any reading of a name or a value does, and an
//     allow only if every reading does;
//   - a call does not run unasked if it cannot be told whether a restriction applies;
//   - a restriction, and a project that is not trusted, can only tighten a decision.
//
// A call's way through the package is call.go (what is called), match.go and
// condition.go (which rules are about it), evaluate.go (which of them decides),
// policy.go (the other restrictions) and authorize.go (asking a person).
package policy
