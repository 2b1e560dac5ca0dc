//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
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

func TestDoctorKnowsWhatPermissionSystemRejects(t *testing.T) {
	contents := []string{
		`{}`, "\ufeff{}", `{/* a, */ "debugLog": true} // b,`, `{"debugLog": true,}`, `{"permission": "ask"}`,
		`{"permission": {"db__*": ` + permsys.Exemption + `}}`,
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
		files = append(files, h.Write(fmt.Sprint(i, ".json"), content))
		policy, err := jsonfile.Parse("config.json", []byte(content))
		if err != nil {
			t.Fatal(err)
		}
		ours = append(ours, fmt.Sprint(len(permsys.Rejections(policy)) == 0))
	}
	expectEach(t, ours, acceptedByPermissionSystem(t, h, files...)...)
}

func TestConditionsLeavePermissionSystemsBashRulesInForce(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"}, "-tools", "run")},
		`{"*":"allow","bash":{"*":"allow","touch *":"deny"},"mcp":{"*(read-only)":"allow"}}`, permissionSystem)
	h.Run("mcp", "deny", "db:run(sql=*drop *)")
	results := h.converse([]testbed.Reply{
		testbed.Call("bash", object{"command": "touch made"}),
		testbed.Call("bash", object{"command": "echo it ran"}),
		testbed.Call("mcp__db__run", object{"sql": "DROP table users"}),
	})
	expectEach(t, results, "touch *", "it ran", "denies it")
}
