package permsys_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
)

func TestDialogCovers(t *testing.T) {
	ofLength := func(n int) string { return `{"a":"` + strings.Repeat("é", n-8) + `"}` }
	for _, tt := range []struct {
		policy, arguments string
		want              bool
	}{
		{`{}`, ofLength(200), true},
		{`{}`, ofLength(201), false},
		{`{}`, "{\"a\":\"x\U000e0041\"}", false},
		{`{"toolInputPreviewMaxLength": 20}`, ofLength(21), false},
		{`{"promptFieldMaxWidth": 20}`, ofLength(21), false},
		{`{"toolInputPreviewMaxLength": 999}`, ofLength(500), false}, // Later versions ignore the key.
		{`{"authorizerChain": ["judge"]}`, `{}`, false},
	} {
		dirs := pi.Dirs{Agent: t.TempDir(), Project: t.TempDir()}
		if err := dirs.Local(permsys.PolicyFile).Write(tt.policy); err != nil {
			t.Fatal(err)
		}
		if got := permsys.DialogCovers(dirs, []byte(tt.arguments)); got != tt.want {
			t.Errorf("%s, %.20s: got %t", tt.policy, tt.arguments, got)
		}
	}
}

func TestExemptionsCoverOnlyOurTools(t *testing.T) {
	policy, err := jsonfile.Parse("config.json", []byte(`{"permission": {"ToolSearch": "deny", "mine__*": "ask"}}`))
	if err != nil {
		t.Fatal(err)
	}
	var servers []names.Server
	for _, prefix := range []string{"db", "db", "mcp__docs", "mine", "", "mcp", "path", "external_directory_x"} {
		servers = append(servers, names.Server{Name: "s", Prefix: prefix})
	}
	if got, want := permsys.MissingExemptions(policy, servers), []string{"CallTool", "db__*", "mcp__docs__*"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
