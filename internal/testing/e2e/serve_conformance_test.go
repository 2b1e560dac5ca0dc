//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// notOffered has the server scenarios for what mcp serve does not offer.
var notOffered = map[string]string{
	"tools-call-sampling":         "sampling is not supported",
	"server-sse-polling":          "mcp serve has no HTTP transport",
	"server-sse-multiple-streams": "mcp serve has no HTTP transport",
	"dns-rebinding-protection":    "mcp serve has no HTTP transport",
}

// TestServeConformance puts mcp serve between the conformance suite and the Go
// SDK's server for that suite.
func TestServeConformance(t *testing.T) {
	u := newGatewayUser(t)
	server := filepath.Join(t.TempDir(), "everything-server")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	u.serve(object{"sdk": object{"command": server, "toolPrefix": "none", "directTools": true}})
	u.Run("mcp", "tools", "--refresh")
	relay := httptest.NewServer(relayTo(t, func() *exec.Cmd { return u.Product("mcp", "serve") }))
	t.Cleanup(relay.Close)

	// One run for all the scenarios, since each start of the suite takes seconds.
	report := u.Try(u.Command(testbed.Module(t, ".bin/conformance"), "server", "--url", relay.URL+"/mcp", "--suite", "all"))
	outcomes := regexp.MustCompile(`(?m)^\S+ (\S+): (\d+) passed, (\d+) failed`).FindAllStringSubmatch(report.Stdout, -1)
	passed := 0
	for _, outcome := range outcomes {
		switch scenario := outcome[1]; {
		case notOffered[scenario] != "":
		case outcome[2] == "0" || outcome[3] != "0":
			t.Error(outcome[0])
		default:
			passed++
		}
	}
	if passed != 28 {
		t.Errorf("%d scenarios passed:\n%s\n%s", passed, report.Stdout, report.Stderr)
	}
}

// relayTo gives each HTTP session a program of its own, and passes their messages on unchanged.
func relayTo(t *testing.T, command func() *exec.Cmd) http.Handler {
	var sessions sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("Mcp-Session-Id")
		if id == "" {
			id = rand.Text()
			transport := &mcp.StreamableServerTransport{SessionID: id}
			outer, outerErr := transport.Connect(t.Context())
			inner, innerErr := (&mcp.CommandTransport{Command: command()}).Connect(t.Context())
			if err := errors.Join(outerErr, innerErr); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			go pass(t.Context(), outer, inner)
			go pass(t.Context(), inner, outer)
			sessions.Store(id, transport)
		}
		if transport, ok := sessions.Load(id); ok {
			transport.(*mcp.StreamableServerTransport).ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
}

func pass(ctx context.Context, from, to mcp.Connection) {
	defer to.Close()
	for {
		message, err := from.Read(ctx)
		if err != nil {
			return
		}
		_ = to.Write(ctx, message) // A client that has left needs no message.
	}
}
