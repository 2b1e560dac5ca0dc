//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestJSONOutputEscapesAServersText(t *testing.T) {
	t.Parallel()
	const name = "a\u009b\u202e\U000e0041\x7fb"
	home := homeWithServer(t, `{"command":"fakemcp","args":["-tools","a\u009b\u202e\udb40\udc41\u007fb"]}`)
	output := home.Must(home.Command(programName, "mcp", "tools", "--json"))
	if strings.ContainsAny(output, name[1:len(name)-1]) {
		t.Errorf("the output has raw characters: %q", output)
	}
	found := false
	for _, value := range gjson.Get(output, "0").ForEach {
		found = found || value.Str == name
	}
	if !found {
		t.Errorf("the name does not decode to %q: %s", name, output)
	}
}
