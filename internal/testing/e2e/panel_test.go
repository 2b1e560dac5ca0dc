//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// openPanel runs /mcp, which is pasted so that no completion opens.
func (p person) openPanel() {
	p.t.Helper()
	p.Type(pasted("/mcp "), testbed.Enter)
	p.see("type to search", "esc close")
}

// pick searches a screen of the panel and takes the first match.
func (p person) pick(search string) {
	const ctrlU = "\x15"
	p.Type(ctrlU, search, testbed.Enter)
}

func (p person) closePanel() {
	p.t.Helper()
	p.Type(testbed.CtrlC)
	p.AwaitGone("esc close", "esc back")
}

func TestPanelFromAnEmptyHome(t *testing.T) {
	for _, columns := range []uint16{80, 40} {
		t.Run(fmt.Sprint(columns, " columns"), func(t *testing.T) {
			t.Parallel()
			h := testbed.NewHome(t).WithNode()
			h.Run("install")
			note, secret := h.Write("notes/todo.txt", "buy milk"), h.Write("private/key.txt", "hunter2")
			call := func(tool, path string) testbed.Reply {
				return testbed.Call("CallTool", object{"name": "files__" + tool, "arguments": object{"path": path}})
			}
			read := func(path string) testbed.Reply { return call("read_text_file", path) }
			model := h.Model(testbed.Script(
				testbed.Call("ToolSearch", object{"query": "select:files__read_text_file,files__list_directory"}),
				read(note), call("list_directory", h.Path("private")), testbed.Say("First done"),
				read(note), read(secret), testbed.Say("Second done"),
				read(note), testbed.Say("Third done"),
			))
			p := sitDown(t, h.Pi(), columns, 24)
			p.Await("[Extensions]")

			p.openPanel()
			p.pick("add server")
			p.see("Add a server", "README")
			p.Type("files mcp-server-filesystem ~", testbed.Enter)
			p.see("files: connected", "Saved in", "Confine it")
			p.closePanel()
			p.see("MCP 1 ready")

			// One answer covers both tools.
			p.Type("go", testbed.Enter)
			p.see("files:read_text_file?", "enter confirm")
			p.Type(testbed.Down, testbed.Down, testbed.Down)
			p.see("→ Always allow the read-only")
			p.Type(testbed.Enter)
			p.Await("First done")

			p.openPanel()
			p.see("files(read-only)")
			p.Type(testbed.Enter)
			p.pick("confine")
			p.see("Type a folder")
			p.Type("~/note", testbed.Enter)
			p.see("there is no folder")
			p.Type("s", testbed.Enter)
			p.see("Saved", "notes/*")
			p.pick("read_text")
			p.see("(conditions)", "Exposure")
			p.closePanel()
			p.Type("go", testbed.Enter)
			p.Await("Second done")

			p.openPanel()
			p.Type("refused")
			p.see("files:read_text_file", "1/1 ")
			p.Type(testbed.Enter)
			p.see("Outcome: refused", `"files(path`, "path:", "The rule that decides")
			p.Type(testbed.Escape)
			p.Await("esc close")
			p.pick("rules files read-only")
			p.see("Remove the rule")
			p.pick("remove")
			p.see("Removed files(read-only")
			p.closePanel()

			p.Type("go", testbed.Enter)
			p.see("files:read_text_file?", "enter confirm")
			p.Type(testbed.Up, testbed.Enter)
			p.see("Why not?")
			p.Type("not today", testbed.Enter)
			p.Await("Third done")
			expectEach(t, model.Last().Texts("tool")[1:], "buy milk", "key.txt", "buy milk", "is limited to absolute paths", "the user said no (not today)")
		})
	}
}

func TestPanelShowsAFailureAndSwitchesAServerOff(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{
		"broken": fake(object{"lifecycle": "eager"}, "-fail", "no such database"),
		"fake":   fake(object{}, "-tools", "echo,args"),
	})
	u.Model(testbed.Script())
	p := sitDown(t, u.Pi(), 100, 40)
	p.see("MCP 1 ready · 1 failed", `MCP server "broken" failed`)

	p.openPanel()
	p.Type(testbed.Enter)
	p.see("no such database", "Switch off")
	p.pick("switch off")
	p.see("broken is switched off")
	p.closePanel()
	p.AwaitGone("1 failed")
	if entry := gjson.Get(u.Read(".pi/agent/mcp.json"), "mcpServers.broken"); entry.Get("enabled").Bool() || !entry.Get("[disabled,enabled].0").Exists() {
		t.Errorf("the switch was not saved: %s", entry)
	}
}

func TestPanelSignsIn(t *testing.T) {
	u := newGatewayUser(t)
	remote := mcptest.Listen("-oauth")
	defer remote.Close()
	u.serve(object{"web": object{"url": remote.URL}})
	u.Write(".pi/agent/settings.json", object{"tuiMode": "regular"})
	u.Env = append(u.Env, "BROWSER=true")
	u.Model(testbed.Script())
	p := sitDown(t, u.Pi(), 80, 24)
	p.Await("MCP 1 ready")
	p.openPanel()
	p.Type(testbed.Enter)
	p.pick("sign in")
	_, page, _ := strings.Cut(p.see("Waiting for the sign-in", "If the browser"), "Sign in on this page:")
	page, _, _ = strings.Cut(page, "If the browser")
	address, err := mcptest.Approve(strings.Join(strings.Fields(page), ""))
	if err != nil {
		t.Fatal(err)
	}
	p.Type(pasted(address), testbed.Enter)
	p.see("Signed in. web: connected", "Sign out")
}

func TestSlashMCPSignsInThroughABrowser(t *testing.T) {
	u := newGatewayUser(t)
	remote := mcptest.Listen("-oauth")
	defer remote.Close()
	u.serve(object{"web": object{"url": remote.URL, "directTools": []string{"echo"}}})
	browser := u.Write("browser", "#!/bin/sh\nprintf %s \"$1\" >~/opening && mv ~/opening ~/page\n")
	u.Must(u.Command("chmod", "+x", browser))
	u.Env = append(u.Env, "BROWSER="+browser)
	model := u.Model(testbed.Script(testbed.Call("web__echo", object{"text": "let in"}), testbed.Say("all done")))
	screen := testbed.StartTerminal(t, u.Pi(), 100, 40)
	screen.Await("1 needs sign-in")

	screen.Type("\x1b[200~/mcp login web\x1b[201~", testbed.Enter) // pasted, so that no completion opens
	screen.Await("Waiting for the sign-in")
	testbed.Eventually(t, "the browser is opened", func() bool { return u.Read("page") != "" })
	if err := mcptest.Browse(u.Read("page")); err != nil {
		t.Fatal(err)
	}
	screen.Await("Signed in. web: connected", "MCP 1 ready")
	screen.AwaitGone("Waiting for the sign-in")

	screen.Type("go", testbed.Enter)
	screen.Await("all done")
	u.expect(toolResults(model), "let in")
	if regexp.MustCompile(`(access|refresh)-[A-Z2-7]{20}`).MatchString(screen.Output()) {
		t.Error("a token was shown")
	}
}
