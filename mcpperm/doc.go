// Package mcpperm answers one question about a call to an MCP server: allow,
// ask or deny, and why.
//
// It reads the policy files of pi-permission-system: the user's, the project's,
// and the front matter of an agent in either place. It guarantees that
//
//   - a rule holds under every name of a tool;
//   - the last matching rule wins, except that a broad rule never undoes a narrow one;
//   - a project that is not trusted can only tighten a decision;
//   - nothing is allowed unasked while a policy cannot be understood;
//   - a change to a file counts from the next decision.
//
// [Manager.Decide] answers, and [Manager.Authorize] also asks a person where
// the answer is ask. The package opens no connection and prints nothing.
package mcpperm
