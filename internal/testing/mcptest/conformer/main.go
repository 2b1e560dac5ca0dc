// Conformer is the client that MCP's conformance suite runs. It speaks to the
// scenario's server only through the binary that $PRODUCT names, doing what
// a user would: configure the server, sign in when told to, and call each tool.
//
// With the suite's URL it does that; as $BROWSER it approves the sign-in.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
)

// timeout is how many times the user is willing to sign in.
const timeout = 2

type object = map[string]any

func main() {
	run := conform
	if os.Getenv("BROWSER") != "" {
		run = mcptest.Browse
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func conform(url string) error {
	if err := configure(url); err != nil {
		return err
	}
	err := useTools()
	for n := 0; n < timeout && err != nil && strings.Contains(err.Error(), "needs sign-in"); n++ {
		if _, err = command("mcp", "login", "peer"); err == nil {
			err = useTools()
		}
	}
	return err
}

func configure(url string) error {
	scenario, given := os.Getenv("MCP_CONFORMANCE_SCENARIO"), gjson.Parse(os.Getenv("MCP_CONFORMANCE_CONTEXT"))
	oauth := object{}
	if given.Get("client_secret").Exists() {
		oauth["clientId"], oauth["clientSecret"] = given.Get("client_id").Str, given.Get("client_secret").Str
	}
	if strings.Contains(scenario, "client-credentials") {
		oauth["grantType"] = "client_credentials"
	}
	if strings.Contains(scenario, "cimd") {
		oauth["clientMetadataUrl"] = "https://conformance-test.local/client-metadata.json" // a name, never fetched
	}
	config, _ := json.Marshal(object{"mcpServers": object{"peer": object{"url": url, "oauth": oauth}}})
	if err := os.WriteFile(filepath.Join(os.Getenv("PI_CODING_AGENT_DIR"), "mcp.json"), config, 0o600); err != nil {
		return err
	}
	_, err := command("mcp", "allow", "peer:*")
	return err
}

func command(args ...string) ([]byte, error) {
	self, _ := os.Executable()
	cmd := exec.Command(os.Getenv("PRODUCT"), args...)
	cmd.Env = append(os.Environ(), "BROWSER="+self)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %s", args, exit.Stderr)
	}
	return out, err
}

// useTools calls through "mcp serve", which can pass a server's questions on.
func useTools() error {
	tools, err := command("mcp", "tools", "peer", "--refresh", "--json")
	if err != nil {
		return err
	}
	gateway, err := proc.Start(proc.Command{Name: os.Getenv("PRODUCT"), Args: []string{"mcp", "serve"}})
	if err != nil {
		return err
	}
	defer gateway.Stop()
	ctx := context.Background()
	accept := jsonrpc.Handle(func(context.Context, any) (object, error) {
		return object{"action": "accept", "content": object{}}, nil
	})
	conn := jsonrpc.New(gateway.Stdout, gateway.Stdin, jsonrpc.Options{Calls: map[string]jsonrpc.Handler{"elicitation/create": accept}})
	go func() { _ = conn.Run(ctx) }()
	if _, err := conn.Call(ctx, "initialize", []byte(`{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}`)); err != nil {
		return err
	}
	for _, name := range gjson.GetBytes(tools, "#.name").Array() {
		result, err := conn.Call(ctx, "tools/call", []byte(`{"name":`+name.Raw+`,"arguments":{"a":2,"b":3}}`))
		if err != nil || gjson.GetBytes(result, "isError").Bool() {
			return fmt.Errorf("%s: %s %w", name, result, err)
		}
	}
	return nil
}
