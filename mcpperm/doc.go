// Package mcpperm answers one question about a call to an MCP server: allow,
// ask or deny, and why. It decides exactly as extension-settings itself does.
//
// It reads the policy files of pi-permission-system (the user's, the project's,
// and the front matter of an agent in either place) and the restrictions in
// mcp.json and its imports. It guarantees that
//
//   - the strictest matching rule decides, and a later rule makes an exception
//     to an earlier one only if it lies wholly within it;
//   - a restriction holds under every name of a tool, and an allow never reaches
//     a second tool through a name that the two share;
//   - a project that is not trusted can only tighten a decision;
//   - nothing is allowed unasked while a file cannot be understood;
//   - a change to a file counts from the next decision.
//
// [Manager.Decide] answers, and [Manager.Authorize] also asks a person where
// the answer is ask. The package opens no connection and prints nothing.
package mcpperm
