//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// loadPolicies prints, for each file, whether pi-permission-system takes it.
const loadPolicies = `
import { createJiti } from "jiti";
const [loader, ...files] = process.argv.slice(2);
const { loadUnifiedConfig } = await createJiti(loader).import(loader);
for (const file of files) console.log(loadUnifiedConfig(file).issues.length === 0);`

func acceptedByPermissionSystem(t *testing.T, h *testbed.Home, files ...string) []string {
	loader := testbed.Module(t, permissionSystem+"/src/config-loader.ts")
	return strings.Fields(h.Must(h.Script(loadPolicies, append([]string{loader}, files...)...)))
}

func TestPermissionSystemAcceptsWhatIsWritten(t *testing.T) {
	h := testbed.NewHome(t)
	h.Write(policyFile, "\ufeff{\n // mine\n \"permission\": {\"bash\": {\"rm *\": \"deny\"}, \"mcp\": \"ask\"}\n}\n")
	for _, scope := range []string{"--project=false", "--project"} {
		h.Run("mcp", "allow", scope, `db:"read"_*`)
		h.Run("mcp", "ask", scope, "0")
		h.Run("mcp", "deny", scope, "db", "--reason", strings.Repeat("😀", 249)+"\n/")
		h.Run("mcp", "deny", scope, "db:wipe")
	}
	got := acceptedByPermissionSystem(t, h, h.Path(policyFile), h.Path("project/.pi/extensions/pi-permission-system/config.json"))
	expectEach(t, got, "true", "true")
}

func TestReviewKnowsWhatPermissionSystemRejects(t *testing.T) {
	contents := []string{
		`{}`, "\ufeff{}", `{/* a, */ "debugLog": true} // b,`, `{"debugLog": true,}`, `{"debugLog": 1}`, `{"version": 1}`,
		`{"$schema": "x", "yoloMode": false, "toolInputPreviewMaxLength": 5, "piInfrastructureReadPaths": ["x"]}`,
		`{"toolTextSummaryMaxLength": 0.5}`, `{"piInfrastructureReadPaths": [""]}`,
		`{"shellTools": {"x": {"commandArgument": "c", "workdirArgument": "w"}}}`, `{"shellTools": {"x": {}}}`,
	}
	for _, permission := range []string{
		`"Allow"`, `{"": "ask"}`, `{"db": "DENY"}`, `{"db": {"action": "allow"}}`, `{"db": {"action": "deny"}}`,
		`{"db": {"action": "deny", "why": "x"}}`, `{"action": "deny", "reason": "x"}`,
		`{"db": {"action": "deny", "reason": "` + strings.Repeat("x", 500) + `"}}`,
		`{"db": {"action": "deny", "reason": "` + strings.Repeat("x", 501) + `"}}`,
	} {
		contents = append(contents, `{"permission": {"mcp": `+permission+`}}`)
	}
	h := testbed.NewHome(t)
	var files, ours []string
	for i, content := range contents {
		files = append(files, h.Write(fmt.Sprint(i, "/extensions/pi-permission-system/config.json"), content))
		manager, err := mcpperm.New(mcpperm.Options{AgentDir: h.Path(fmt.Sprint(i)), ProjectDir: h.Project})
		if err != nil {
			t.Fatal(err)
		}
		review := manager.Review(mcpperm.Caller{})
		ours = append(ours, fmt.Sprint(len(review.Incompatible)+len(review.UnknownKeys) == 0))
	}
	expectEach(t, ours, acceptedByPermissionSystem(t, h, files...)...)
}
