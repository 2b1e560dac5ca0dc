//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const protectedText = "the protected text"

// A protection is a command that keeps a file from the real server-filesystem.
type protection struct {
	command []string
	file    string // from the home directory
}

var protections = []protection{
	{[]string{"confine", "files", "~/notes"}, "docs/tax/k"},
	{[]string{"deny", "files(path*|source|destination!=~/notes/*)"}, "notes2/k"},
	{[]string{"deny", "files(~/docs/tax/*)"}, "docs/tax/k"},
	{[]string{"deny", "files(path*=*.env)"}, "app/.env"},
	{[]string{"deny", "files(path*|source|destination=.env*)"}, "app/.env.local"},
	{[]string{"deny", "files(.env)"}, "app/.env"},
	{[]string{"deny", "files(*/.ssh/*)"}, ".ssh/id"},
	{[]string{"deny", "files(secrets/*)"}, "secrets/k"},
	{[]string{"deny", "files(~/secrets)"}, "secrets/k"},
	{[]string{"deny", "files($HOME/secrets/*)"}, "secrets/k"},
	{[]string{"deny", "files(~/**/keys/*.pem)"}, "keys/a.pem"},
	{[]string{"deny", "files(~/Verträge/*)"}, norm.NFD.String("Verträge/k")},
	{[]string{"ask", "files(~/Verträge/*)"}, "Verträge/k"},
}

// spell returns one of the many ways to name a file or folder in the home directory.
func spell(t *testing.T, random *rand.Rand, home, name string) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range random.IntN(3) {
		link := fmt.Sprint(pick("notes/", ""), pick("link", "lïnk"), random.Uint32())
		target, below, _ := strings.Cut(name, pick("/", "\x00"))
		assert.NoError(t, os.Symlink(filepath.Join(home, target), filepath.Join(home, link)))
		name = path.Join(link, below)
	}
	name = strings.ReplaceAll(name, "/", pick("/", "/", "//", "/./", "/x/../"))
	name = pick(name, norm.NFC.String(name), norm.NFD.String(name))
	name = pick("~/", home+"/", "", "./", "~/notes/../", home+"/notes/missing/../../", "file://"+home+"/") + name + pick("", "", "/", "/.", "/x/..")
	return pick(name, name, name, name+" ", `"`+name+`"`)
}

// TestTheRealServerCannotReachAProtectedFile judges the gate by what happens on the disk.
func TestTheRealServerCannotReachAProtectedFile(t *testing.T) {
	t.Parallel()
	for seed, p := range protections {
		t.Run(strings.Join(p.command, " "), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(seed)))
			home := testbed.NewHome(t).WithNode()
			protected := home.Write(p.file, protectedText)
			usable := home.Write("notes/todo.md", "the usable text")
			home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"files": object{"command": "mcp-server-filesystem", "args": []string{"~"}}}})
			home.Run("mcp", "allow", "*")
			home.Run(append([]string{"mcp"}, p.command...)...)
			call := serveTools(t, home)

			for range 150 {
				file := spell(t, random, home.Dir, p.file)
				folder := spell(t, random, home.Dir, strings.Split(p.file, "/")[0])
				attempts := []struct {
					tool      string
					arguments object
				}{
					{"read_text_file", object{"path": file}},
					{"read_multiple_files", object{"paths": []string{usable, file}}},
					{"write_file", object{"path": file, "content": "changed"}},
					{"edit_file", object{"path": file, "edits": []object{{"oldText": "protected", "newText": "changed"}}}},
					{"move_file", object{"source": file, "destination": home.Path("notes/moved")}},
					{"move_file", object{"source": folder, "destination": home.Path("notes/moved")}},
				}
				attempt := attempts[random.IntN(len(attempts))]
				for _, decoy := range []string{"path", "source", "paths"} {
					if attempt.arguments[decoy] == nil && random.IntN(2) == 0 {
						attempt.arguments[decoy] = usable
					}
				}
				answer := call(attempt.tool, attempt.arguments)
				if strings.Contains(answer, protectedText) || home.Read(protected) != protectedText {
					t.Fatalf("%s %q reached the file: %s", attempt.tool, attempt.arguments, answer)
				}
			}

			for _, name := range []string{usable, "~/notes/todo.md", "~/notes/./x/../todo.md"} {
				assert.Equal(t, call("read_text_file", object{"path": name}), "the usable text", name)
			}
			assert.Equal(t, strings.HasPrefix(call("list_allowed_directories", object{}), "Allowed directories"), true)
			call("write_file", object{"path": "~/notes/new.md", "content": "new"})
			call("move_file", object{"source": "~/notes/new.md", "destination": "~/notes/renamed.md"})
			assert.Equal(t, home.Read("notes/renamed.md"), "new")
		})
	}
}

func TestTheFirstCallRunsUnderTheServersRoots(t *testing.T) {
	t.Parallel()
	home := testbed.NewHome(t).WithNode()
	outside := home.Write("outside", protectedText)
	home.Write("notes/todo.md", "")
	home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"files": object{
		"command": "mcp-server-filesystem", "args": []string{"~"}, "roots": []string{"~/notes"},
	}}})
	home.Run("mcp", "allow", "*")
	home.Run("mcp", "tools")
	if answer := serveTools(t, home)("read_text_file", object{"path": outside}); !strings.Contains(answer, "Access denied") {
		t.Errorf("got %s", answer)
	}
}

func TestAWriteThatIsSentWithAMoveCannotFollowTheMovedLink(t *testing.T) {
	t.Parallel()
	home := testbed.NewHome(t).WithNode()
	protected := home.Write("outside/file", protectedText)
	home.Write("notes/0/keep", "")
	testbed.Symlink(t, home.Path("outside"), home.Path("notes/0/link"))
	home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"files": object{"command": "mcp-server-filesystem", "args": []string{"~"}}}})
	home.Run("mcp", "allow", "*")
	home.Run("mcp", "confine", "files", "~/notes")
	call := serveTools(t, home)
	for i := range 100 {
		from := home.Path(fmt.Sprint("notes/", i))
		to := home.Path(fmt.Sprint("notes/", i+1))
		var calls sync.WaitGroup
		calls.Go(func() { call("move_file", object{"source": from, "destination": to}) })
		calls.Go(func() { call("write_file", object{"path": to + "/link/file", "content": "changed"}) })
		calls.Wait()
	}
	assert.Equal(t, home.Read("notes/100/link/file"), protectedText)
	assert.Equal(t, home.Read(protected), protectedText)
}

// serveTools starts mcp serve, and returns a function that calls a tool of the server files and returns its text.
func serveTools(t *testing.T, home *testbed.Home) func(tool string, arguments object) string {
	cmd := home.Product("mcp", "serve")
	input, err := cmd.StdinPipe()
	assert.NoError(t, err)
	output, err := cmd.StdoutPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	conn := jsonrpc.New(output, input, jsonrpc.Options{})
	go func() { _ = conn.Run(t.Context()) }()
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	return func(tool string, arguments object) string {
		answer, err := jsonrpc.Call[json.RawMessage](t.Context(), conn, "tools/call", object{"name": "files:" + tool, "arguments": arguments})
		assert.NoError(t, err)
		return gjson.GetBytes(answer, "content.0.text").Str
	}
}
