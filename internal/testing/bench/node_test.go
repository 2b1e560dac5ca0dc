//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// timingLoop answers each line of input with the mean time of that many runs.
const timingLoop = `
for await (const line of (await import("node:readline")).createInterface({ input: process.stdin })) {
	const runs = Number(line), start = process.hrtime.bigint();
	for (let run = 0; run < runs; run++) {
		const result = work(run);
		if (result instanceof Promise) await result;
	}
	console.log(String((process.hrtime.bigint() - start) / BigInt(runs)));
}`

// inNode samples the function work that an ES module defines. One process
// takes every sample and times itself, so the peer runs warm and pays no start.
func inNode(b *testing.B, home *testbed.Home, runs int, source string, args ...string) sampler {
	b.Helper()
	cmd := home.Script(source+timingLoop, args...)
	cmd.Stderr = b.Output()
	requests, err := cmd.StdinPipe()
	check(b, err)
	stdout, err := cmd.StdoutPipe()
	check(b, err)
	check(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	answers := bufio.NewReader(stdout)
	return func() (mean time.Duration) {
		fmt.Fprintln(requests, runs)
		_, err := fmt.Fscanln(answers, &mean)
		check(b, err)
		return mean
	}
}
