package pi

import "slices"

// ReadingTools returns Pi's own tools that change nothing.
func ReadingTools() []string { return []string{"read", "grep", "find", "ls"} }

// BuiltInTools returns Pi's own file and shell tools.
func BuiltInTools() []string { return append(ReadingTools(), "bash", "edit", "write") }

// WebSearch is the name that extensions give to their tool for searching the web.
const WebSearch = "web_search"

// OnlyReads reports whether a tool is known, by its name, to change nothing.
func OnlyReads(tool string) bool { return tool == WebSearch || slices.Contains(ReadingTools(), tool) }
