package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const module = "github.com/extensionsettings/extension-settings/"

// leaves may be imported by anything, and import only each other.
var leaves = []string{
	"internal/agentfile", "internal/broadcast", "internal/jsonfile", "internal/jsonrpc", "internal/mcp/names", "internal/mcp/policy",
	"internal/mcp/schema", "internal/paths", "internal/pi",
	"internal/printable", "internal/problem", "internal/proc", "internal/prompt", "internal/rawjson", "internal/textfile",
	"internal/settingsfile", "internal/spelling", "internal/version", "internal/workspace",
	"settingsstore/problem", "settingsstore/trust",
}

// mayImport says what else each package, with those below it, may import.
var mayImport = map[string][]string{
	"settingsstore":          {},
	"internal/settingscheck": {"settingsstore"},
	"internal/tsstore":       {"settingsstore", "internal/settingscheck"},
	"adapter":                {"settingsstore", "internal/settingscheck"},
	"internal/menu":          {"settingsstore", "internal/settingscheck"},

	"subagents":       {"adapter"},
	"internal/runner": {"adapter", "subagents"},

	"internal/toon":        {},
	"internal/mcp/config":  {},
	"mcpperm":              {"internal/mcp/config"},
	"internal/mcp/client":  {"internal/mcp/config"},
	"internal/mcp/pool":    {"internal/mcp/config", "internal/mcp/client"},
	"internal/mcp/authz":   {"internal/mcp/config"},
	"internal/mcp/gateway": {"internal/mcp/config", "internal/mcp/client", "internal/mcp/pool", "internal/mcp/authz", "internal/toon"},
	"internal/mcp/serve":   {"internal/mcp/gateway", "internal/mcp/authz"},
	"internal/mcp/gate":    {"internal/mcp/config", "internal/mcp/authz"},
	"internal/mcp/pitools": {"internal/mcp/config", "internal/mcp/pool", "internal/mcp/authz", "internal/mcp/gateway"},
	"internal/mcp/panel":   {"internal/mcp/config", "internal/mcp/client", "internal/mcp/pool", "internal/mcp/authz", "internal/mcp/gateway"},

	"internal/bridge":  {"adapter", "settingsstore", "internal/mcp/config"},
	"internal/builtin": {"internal/bridge", "settingsstore", "subagents"},
}

// unrestricted put the others together, or serve only tests.
var unrestricted = []string{"cmd", "internal/host", "internal/doctor", "internal/testing"}

func goList(t *testing.T, format string, packages ...string) []string {
	t.Helper()
	testbed.NeedProgram(t, "go")
	list := exec.Command("go", append([]string{"list", "-f", format}, packages...)...)
	list.Dir = "../.."
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

func TestImportsPointDownwards(t *testing.T) {
	for _, line := range goList(t, `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		fields := strings.Fields(line)
		pkg, allowed := strings.TrimPrefix(fields[0], module), leaves
		for root, others := range mayImport {
			if under(pkg, root) {
				allowed = slices.Concat(leaves, others, []string{root})
			}
		}
		for _, imported := range fields[1:] {
			if ours, ok := strings.CutPrefix(imported, module); ok && !under(pkg, unrestricted...) && !under(ours, allowed...) {
				t.Errorf("%s imports %s", pkg, ours)
			}
		}
	}
}

func TestPackagesStayLight(t *testing.T) {
	heavy := []string{"charm.land", "github.com/charmbracelet", "github.com/spf13", "github.com/modelcontextprotocol", "net/http"}
	for _, c := range []struct {
		pkg, field string
		forbidden  []string
	}{
		{"settingsstore", "Deps", append(heavy, "github.com/fsnotify", "go.yaml.in")},
		{"adapter", "Deps", append(heavy, "go.yaml.in")},
		{"mcpperm", "Deps", append(heavy, "os/exec")},
		{"subagents", "Deps", append(heavy, "os/exec")},
		{"subagents", "Imports", []string{"encoding/json", "github.com/tidwall", module + "internal/jsonfile"}},
		// Each of these does work at start that every command would pay for.
		{"cmd/extension-settings", "Deps", []string{"charm.land/lipgloss", "github.com/spf13/cobra/doc", "testing"}},
	} {
		for _, dependency := range goList(t, `{{join .`+c.field+` "\n"}}`, "./"+c.pkg) {
			if under(dependency, c.forbidden...) {
				t.Errorf("%s pulls in %s", c.pkg, dependency)
			}
		}
	}
}
