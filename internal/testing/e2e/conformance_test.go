//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// unsupported has the scenarios that docs/reference/connections.md lists as not passing.
var unsupported = map[string]string{
	"auth/client-credentials-jwt":         "mcp.json has no setting for a private key",
	"auth/cross-app-access-complete-flow": "mcp.json has no setting for an identity provider",
}

// refusals has the error that must end the scenarios which any failure would pass.
var refusals = map[string]string{
	"auth/resource-mismatch": "metadata is for another server",
	"auth/scope-retry-limit": "needs sign-in",
}

func TestConformance(t *testing.T) {
	suite, client := testbed.Module(t, ".bin/conformance"), testbed.Build(t, "internal/testing/mcptest/conformer")
	home := testbed.NewHome(t).WithNode()
	scenarios := regexp.MustCompile(`(?m)^ +- (\S+)`).FindAllStringSubmatch(home.Must(home.Command(suite, "list", "--client")), -1)
	if len(scenarios) != 26 {
		t.Fatalf("the suite lists %d scenarios", len(scenarios))
	}
	for _, match := range scenarios {
		scenario := match[1]
		t.Run(scenario, func(t *testing.T) {
			if reason, ok := unsupported[scenario]; ok {
				t.Skip(reason)
			}
			result := runScenario(t, suite, client, scenario)
			// This one allows a reconnection to be 200 ms late, which a busy machine can exceed.
			for n := 0; n < 4 && result.Status != 0 && scenario == "sse-retry"; n++ {
				result = runScenario(t, suite, client, scenario)
			}
			if result.Status != 0 || !strings.Contains(result.Stderr, refusals[scenario]) {
				t.Errorf("%s\n%s", result.Stdout, result.Stderr)
			}
		})
	}
}

func runScenario(t *testing.T, suite, client, scenario string) testbed.Result {
	t.Helper()
	home := testbed.NewHome(t).WithNode()
	home.Env = append(home.Env, "PRODUCT="+testbed.Binary(t))
	return home.Try(home.Command(suite, "client", "--command", client, "--scenario", scenario))
}
