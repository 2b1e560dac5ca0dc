//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/toon"
)

// Both sides start from JSON text, which is what a server sends.
const peerTOON = `
import { readFileSync } from "node:fs";
import { encode } from "@toon-format/toon";
const text = readFileSync(process.argv.at(-1), "utf8");
const work = () => encode(JSON.parse(text));`

func BenchmarkTOON(b *testing.B) {
	home := testbed.NewHome(b)
	for _, shape := range []struct{ name, item string }{
		{"flat", `{"id":%d,"file":"src/pkg/file_%[1]d.go","line":1%[1]d,"text":"func Handle(w, r) error","score":0.%[1]d5,"ok":true}`},
		{"nested", `{"id":%d,"title":"Issue %[1]d of many","user":{"login":"user%[1]d","admin":false},"labels":["bug","p1"],` +
			`"comments":[{"by":"ann","body":"Looks \"fine\"\nto me"},{"by":"bob","body":"Ship it","votes":%[1]d}]}`},
	} {
		for _, size := range []struct {
			name        string
			bytes, runs int
		}{{"10 KB", 10_000, 200}, {"1 MB", 1_000_000, 2}} {
			text := jsonList(shape.item, size.bytes)
			compare(b, row{
				work: fmt.Sprintf("JSON to TOON, %s, %s", shape.name, size.name), peerName: "@toon-format/toon", target: held(faster(7.7)),
				ours: timed(size.runs, func() {
					_, err := toon.Encode(text)
					check(b, err)
				}),
				peer: inNode(b, home, size.runs, peerTOON, home.Write(shape.name+size.name, string(text))),
			})
		}
	}
}

func jsonList(item string, bytes int) []byte {
	var items []string
	for length := 0; length < bytes; length += len(items[len(items)-1]) + 1 {
		items = append(items, fmt.Sprintf(item, len(items)))
	}
	return []byte(`{"results":[` + strings.Join(items, ",") + "]}")
}
