package client

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A gateway is never the server of a gateway. It would read the same files and
// start itself without end, and its CallTool would reach tools that the caller
// is denied. Each end checks, because a wrapper may clear the environment and a
// proxy may hide the server's name.

// serverVariable holds the server's name in every program that we start as a server.
const serverVariable = "EXTENSION_SETTINGS_SERVER"

var errGateway = errors.New("it is an extension-settings gateway, which cannot be the server of another; switch it off with mcp disable")

// RefuseNesting returns an error if a gateway has started this process as a server, or as part of one.
func RefuseNesting(env workspace.Env) error {
	server, nested := env.Lookup(serverVariable)
	if nested {
		return fmt.Errorf("a gateway started this one as its server %q (%s is set), and the gateway never starts itself; switch that server off with mcp disable", server, serverVariable)
	}
	return nil
}

// isGateway reports whether the answer to initialize or server/discover is from mcp serve.
func isGateway(greeting []byte) bool {
	for _, name := range gjson.GetManyBytes(greeting, "serverInfo.name", `_meta.io\.modelcontextprotocol/serverInfo.name`) {
		if name.Str == "extension-settings" {
			return true
		}
	}
	return false
}
