//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// The first release wrote the files in testdata/released, through register, set,
// subagents set, mcp allow, ask, deny, login and call. Only mcp.json was typed,
// and only "projectRoot" in the statistics was changed afterwards. The sign-in
// was to a test server at recordedOrigin. Never regenerate these files.
const recordedOrigin = "http://127.0.0.1:34407"

// A releasedHome holds those files.
type releasedHome struct {
	*testbed.Home
	t *testing.T
}

func newReleasedHome(t *testing.T) releasedHome {
	t.Helper()
	home := releasedHome{testbed.NewHome(t), t}
	home.Env = append(home.Env, "GORACE="+os.Getenv("GORACE"))
	for from, to := range map[string]string{"agent": home.Agent, "project": home.Project} {
		home.check(os.CopyFS(to, os.DirFS(filepath.Join(testbed.Root(), "testdata/released", from))))
	}
	home.moveServer()
	return home
}

// moveServer starts the server "tracker" anew, and gives the files its address.
// It honours nothing but the recorded client's refresh token.
func (h releasedHome) moveServer() {
	h.t.Helper()
	signIn := func(origin string) string { // This is how the release names a sign-in.
		key := sha256.Sum256([]byte("tracker\x00" + origin + "/mcp"))
		return fmt.Sprintf(".pi/agent/extension-settings/sign-in/%x/tokens.json", key[:16])
	}
	recorded := h.Read(signIn(recordedOrigin))
	if recorded == "" {
		h.t.Fatal("the recorded sign-in is missing")
	}
	remote := mcptest.Listen("-token", "renewed")
	h.t.Cleanup(remote.Close)
	routes := http.NewServeMux()
	target, err := url.Parse(strings.TrimSuffix(remote.URL, "/mcp"))
	h.check(err)
	routes.Handle("/mcp", mcptest.Proxy(target))
	routes.HandleFunc("POST /t", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("refresh_token") != gjson.Get(recorded, "refreshToken").Str || r.FormValue("client_id") != gjson.Get(recorded, "client.id").Str {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"token_type":"Bearer","access_token":"renewed"}`)
	})
	server := httptest.NewServer(routes)
	h.t.Cleanup(server.Close)
	h.check(os.Remove(h.Path(signIn(recordedOrigin))))
	h.Write(signIn(server.URL), strings.ReplaceAll(recorded, recordedOrigin, server.URL))
	h.Write(".pi/agent/mcp.json", strings.ReplaceAll(h.Read(".pi/agent/mcp.json"), recordedOrigin, server.URL))
}

func (h releasedHome) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// expect compares what a gjson path selects from a command's output.
func (h releasedHome) expect(command, path, want string) {
	h.t.Helper()
	result := h.Try(h.Command(programName, strings.Fields(command)...))
	if got := gjson.Get(result.Stdout, path+"|@ugly").Raw; got != want || result.Stderr != "" {
		h.t.Errorf("%s: %s is\n%s, want\n%s\n%s", command, path, got, want, result.Stderr)
	}
}

func TestTheReleasesSettingsOpenWhole(t *testing.T) {
	home := newReleasedHome(t)
	home.expect("list --json", `#(origin!="default")#.[id,value,origin]`, `[["","","global"],["gateway","false","global"],`+
		`["maxConcurrent","8","global"],["defaultMaxTurns","30","project"],["wrapUpTurns","3","global"],`+
		`["excludedExtensionPackages","[\"npm:pi-powerbar\"]","global"],`+
		`["familyProfiles","{\"acme\":{\"group\":\"planner-worker\",\"tiers\":[{\"tier\":\"pro\",\"class\":\"planner\"}]}}","project"],`+
		`["separator"," \"→\" ","global"],["left","cost,branch","global"],["width","12","project"]]`)
	home.expect("subagents show --json", `[settings.maxConcurrent,settings.wrapUpTurns,settings.familyProfiles.acme.tiers.0.tier,problems]`, `[8,3,"pro",[]]`)

	before := home.Read(".pi/agent/settings-extensions.json")
	home.Must(home.Command(programName, "set", "powerbar", "width", "9"))
	if diff := cmp.Diff(strings.Replace(before, `"width": "8"`, `"width": "9"`, 1), home.Read(".pi/agent/settings-extensions.json")); diff != "" {
		t.Error(diff)
	}
}

func TestTheReleasesRegistryOpensWhole(t *testing.T) {
	home := newReleasedHome(t)
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	home.check(err)
	settings := registry.New(store)
	home.check(settings.Register(registry.Extension{Name: "newer"}))
	want := []registry.Definition{
		{ID: "separator", Label: "Separator", Description: "Between segments", Default: " | "},
		{ID: "place", Default: "below", Values: []string{"above", "below"}},
		{ID: "left", Default: "branch", Options: []registry.Option{{ID: "branch", Label: "Git branch"}, {ID: "cost"}}},
		{ID: "width", Default: "10", Min: new(4), Max: new(24), ReadAs: registry.Integer},
		{ID: "command", Default: "date", GlobalOnly: true},
		{ID: "cache", Default: "{}", Hidden: true, ReadAs: registry.JSON},
	}
	if diff := cmp.Diff(want, settings.Read().Definitions("powerbar")); diff != "" {
		t.Error(diff)
	}
}

func TestTheReleasesPoliciesDecideTheSame(t *testing.T) {
	home := newReleasedHome(t)
	for tool, action := range map[string]string{
		"tracker:echo": "allow", "tracker:delete_issue": "deny", "files:write": "ask", "files:read_file": "allow", "files:read_secret": "deny",
	} {
		output := home.Try(home.Command(programName, "mcp", "check", tool)).Stdout
		if !strings.HasPrefix(output, action+"\n") || tool == "tracker:delete_issue" && !strings.Contains(output, "Ask the team first") {
			t.Errorf("%s: got %s, want %s", tool, output, action)
		}
	}
}

func TestTheReleasesSignInIsRefreshedAndItsStatisticsAddUp(t *testing.T) {
	home := newReleasedHome(t)
	const counts = "tools.#.[tool,calls,success,errorCodes.tool_error]"
	home.expect("mcp stats --json", counts, `[["echo",2,2],["fail",1,0,1]]`)
	if got := home.Must(home.Command(programName, "mcp", "call", "tracker:echo", `{"text":"hi"}`)); got != "hi\n" {
		t.Errorf("got %q", got)
	}
	home.expect("mcp stats --json", counts, `[["echo",3,3],["fail",1,0,1]]`)
}
