package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// TestListReadsRealFiles holds that each server in other people's files is
// listed, or named as skipped. Nothing that they name is run.
func TestListReadsRealFiles(t *testing.T) {
	for _, kind := range []struct{ pattern, importName, place, servers string }{
		{"pi-mcp/*-mcp.json", "cursor", ".pi/agent/mcp.json", "mcpServers"},
		{"pi-mcp/*-adapter.json", "pi-mcp-adapter", ".pi/agent/mcp-adapter.json", "mcpServers"},
		{"cursor/*", "cursor", ".cursor/mcp.json", "mcpServers"},
		{"claude/*", "claude-code", ".claude.json", "mcpServers projects.*/project.mcpServers"},
		{"codex/*", "codex", ".codex/config.toml", "mcp_servers"},
		{"vscode/*", "vscode", "project/.vscode/mcp.json", "servers"},
		{"opencode/*", "opencode", ".config/opencode/opencode.jsonc", "mcp.servers mcp"},
	} {
		paths, _ := filepath.Glob(filepath.Join(testbed.Shared(t, "real-files"), kind.pattern))
		for _, path := range paths {
			t.Run(kind.importName+" "+filepath.Base(path), func(t *testing.T) {
				home := testbed.NewHome(t)
				text := home.Read(path)
				// Claude Code keeps servers under a project's path. Make the first of them ours.
				for folder := range gjson.Get(text, "projects").ForEach {
					text = strings.Replace(text, folder.Raw, `"`+home.Project+`"`, 1)
					break
				}
				home.Write(".pi/agent/mcp.json", `{"imports": ["`+kind.importName+`"]}`)
				home.Write(kind.place, text)
				listed, skipped := listIn(t, home)
				want := namesIn(t, text, kind.servers)
				if got := slices.Sorted(slices.Values(append(listed, skipped...))); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
				if len(skipped) > 0 && !strings.Contains(text, "${input:") {
					t.Errorf("skipped %q", skipped)
				}
			})
		}
	}
}

func listIn(t *testing.T, home *testbed.Home) (listed, skipped []string) {
	t.Helper()
	testbed.SetHome(t, home.Dir)
	var stdout, stderr bytes.Buffer
	a := &app{stdin: os.Stdin, stdout: &stdout, stderr: &stderr}
	if status := a.run([]string{"mcp", "list", "--json", "--approve", "-C", home.Project}); status != statusDone {
		t.Fatalf("status %d: %s", status, &stderr)
	}
	for _, name := range gjson.Get(stdout.String(), "#.name").Array() {
		listed = append(listed, name.Str)
	}
	for line := range strings.Lines(stderr.String()) {
		if before, _, ok := strings.Cut(line, `" is skipped: `); ok {
			skipped = append(skipped, before[strings.LastIndexByte(before, '"')+1:])
			t.Log(line)
		}
	}
	return listed, skipped
}

// namesIn returns the keys at the first of the gjson paths that has any.
func namesIn(t *testing.T, text, paths string) (names []string) {
	t.Helper()
	var table map[string]any
	data := jsonc.ToJSON([]byte(text))
	if toml.Unmarshal([]byte(text), &table) == nil {
		data, _ = json.Marshal(table)
	}
	for path := range strings.FieldsSeq(paths) {
		for name := range gjson.GetBytes(data, path).Map() {
			names = append(names, name)
		}
		if len(names) > 0 {
			break
		}
	}
	return slices.Sorted(slices.Values(names))
}
