package client

import "testing"

func TestCheckHeaders(t *testing.T) {
	for properties, want := range map[string]string{
		`"a":{"type":"string","x-mcp-header":"Region"}`:                                     "",
		`"a":{"properties":{"b":{"type":["integer","null"],"x-mcp-header":"B"}}}`:           "",
		`"x-mcp-header":{"type":"object","default":{"x-mcp-header":7}}`:                     "",
		`"a":{"type":"string","x-mcp-header":"My Region"}`:                                  "not a valid header name",
		`"a":{"type":"string","x-mcp-header":7}`:                                            "not a valid header name",
		`"a":{"type":"number","x-mcp-header":"A"}`:                                          "must be on a string",
		`"a":{"items":{"properties":{"b":{"type":"string","x-mcp-header":"B"}}}}`:           "not on an argument",
		`"a":{"anyOf":[{"type":"string","x-mcp-header":"A"}]}`:                              "not on an argument",
		`"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}`: "on two arguments",
	} {
		err := CheckHeaders([]byte(`{"name":"t","inputSchema":{"properties":{` + properties + `}}}`))
		if want != "" {
			wantError(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", properties, err)
		}
	}
}
