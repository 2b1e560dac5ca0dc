//go:build bench && linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// BenchmarkLogGrowth sets a call log near its limit beside a tenth of it. The one entry sought is the oldest.
func BenchmarkLogGrowth(b *testing.B) {
	const fileSize = 2 << 20
	now := time.Now().UTC()
	entry := func(server string) string {
		return fmt.Sprintf(`{"version":1,"time":%q,"server":%q,"tool":"echo","arguments":{"text":%q},"allowed":true,"by":"user","outcome":"ok"}`+"\n",
			now.Format(time.RFC3339), server, strings.Repeat("x", 100))
	}
	logOf := func(files int) sampler {
		home := testbed.NewHome(b)
		for i := range files + 1 {
			text := entry("sought")
			if i > 0 {
				text = strings.Repeat(entry("other"), fileSize/len(text))
			}
			home.Write(fmt.Sprintf(".pi/agent/extension-settings/call-log/%s.%05d.jsonl", now.Format(time.DateOnly), i+1), text)
		}
		return commandCPU(b, home, "mcp log --server sought", "sought:echo")
	}
	compare(b, row{work: "`mcp log`, a log of 60 MiB, CPU", peerName: "a tenth of it", target: within(10), ours: logOf(30), peer: logOf(3), samples: 7})
}
