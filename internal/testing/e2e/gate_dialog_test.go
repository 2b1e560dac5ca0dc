//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const permissionSystem = "@gotgenes/pi-permission-system"

func TestGateDialog(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"}, "-tools", "a,b")}, `{}`)
	a, b := testbed.Call("mcp__db__a", object{"table": "users"}), testbed.Call("mcp__db__b", nil)
	results := h.converse([]testbed.Reply{a, a, a, a, a, b, b},
		"No", "No, and tell the model why", "use the replica", "Allow once", "Allow for this session", "Always allow db:b")
	expectEach(t, results, "the user said no", "(use the replica)", "users", "users", "users", "{}", "{}")
	expectEach(t, h.dialogs[:1], "Allow the call to db:a?\n  table: \"users\"")
	if got := h.Read(policyFile); gjson.Get(got, "permission.mcp|@ugly").Raw != `{"db:b":"allow"}` {
		t.Errorf("the policy is %s", got)
	}
	if got := h.reached(); strings.Count(got, "tools/call") != 5 {
		t.Errorf("the server got %s", got)
	}
}

func TestParallelCallsInAScriptAskOnce(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{})}, `{}`)
	script := testbed.Call("codemode", object{"code": `await Promise.all([1, 2, 3, 4].map((n) => tools.mcp__db__args({n})))`})
	expectEach(t, h.converse([]testbed.Reply{script}, "Allow for this session"), "Script completed")
}

func TestAdapterAsksNoSecondTime(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"approveTools": true})}, `{"mcp":{"db:echo":"allow"}}`, "pi-mcp-adapter")
	h.converse([]testbed.Reply{
		testbed.Call("mcp", object{"tool": "db_args"}),
		testbed.Call("mcp", object{"tool": "db_echo", "args": object{"text": "x"}}),
	}, "Allow once", "Deny")
	expectEach(t, h.dialogs, "Allow the call to db:args?", "approveTools turns allow into ask")
	expectEach(t, []string{h.reached()}, "tools/call args")
}

func TestOneDialogBesidePermissionSystem(t *testing.T) {
	const theirs, ours = "Permission Required", "Allow the call"
	own, proxy := testbed.Call("mcp__db__args", nil), testbed.Call("mcp", object{"tool": "db_args"})
	search := testbed.Call("mcp", object{"search": "echo"})
	for name, tt := range map[string]struct {
		permission       string
		adapter          bool
		replies          []testbed.Reply
		answers, dialogs []string
		results          []string
	}{
		"it asks about Pi's tool": {
			`{"*":"ask"}`, false,
			[]testbed.Reply{own, own},
			[]string{"Yes", "No"},
			[]string{theirs, theirs},
			[]string{"{}", "denied"},
		},
		"it would not ask": {
			`{"*":"allow","mcp":{"db":"ask"}}`, false,
			[]testbed.Reply{own},
			[]string{"No"},
			[]string{ours},
			[]string{"said no"},
		},
		"its question lifts no deny": {
			`{"*":"ask","mcp":{"db":"deny"}}`, false,
			[]testbed.Reply{own},
			nil, nil,
			[]string{"denies it"},
		},
		"it leaves MCP tools to the gate": {
			`{"*":"ask","*__*":{"*":"allow"}}`, false,
			[]testbed.Reply{own},
			[]string{"Allow once"},
			[]string{ours},
			[]string{"{}"},
		},
		"it asks about the adapter": {
			`{"*":"ask"}`, true,
			[]testbed.Reply{proxy, search},
			[]string{"Yes", "Yes"},
			[]string{theirs, theirs},
			[]string{"{}", "db_echo"},
		},
		"it misses a rule for the adapter": {
			`{"*":"allow","mcp":{"db:args":"ask"}}`, true,
			[]testbed.Reply{proxy, testbed.Call("mcp", object{"describe": "db_args"})},
			[]string{"No", "No"},
			[]string{ours, "Allow describing"},
			[]string{"said no", "said no"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			packages := []string{permissionSystem}
			if tt.adapter {
				packages = append(packages, "pi-mcp-adapter")
			}
			h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, tt.permission, packages...)
			expectEach(t, h.converse(tt.replies, tt.answers...), tt.results...)
			expectEach(t, h.dialogs, tt.dialogs...)
		})
	}
}

func TestGateDialogOnATerminal(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	call := testbed.Call("mcp__db__args", object{"sql": "drop \x1b[2Jtable", "limit": 5})
	h.Model(testbed.Script(call, call, testbed.Say("All finished")))
	terminal := testbed.StartTerminal(t, h.Pi("go"), 100, 40)
	terminal.Await("Allow the call to db:args?", `sql: "drop \u001b[2Jtable"`, "Always allow db:args")
	terminal.Type("\x1b")
	terminal.Await("the user said no", "Allow once")
	terminal.Type("\r")
	terminal.Await("All finished")
	if got := h.reached(); strings.Count(got, "tools/call") != 1 {
		t.Errorf("the server got %s", got)
	}
}
