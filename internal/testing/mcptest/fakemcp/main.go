// Fakemcp is the scriptable MCP server of package mcptest, on stdio.
package main

import "github.com/extensionsettings/extension-settings/internal/testing/mcptest"

func main() { mcptest.Main() }
