package bridge

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// oldestPi is the first version of Pi that has all that the bridge uses.
const oldestPi = "1.11"

// CheckPi fails if the pi on the PATH is too old for the bridge. Where there is
// none, or it does not say, the bridge checks as Pi loads it.
func CheckPi(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "pi", "--version")
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output() // Without an answer there is no version to compare.
	version := strings.TrimSpace(string(output))
	if found := majorMinor(version); found != nil && slices.Compare(found, majorMinor(oldestPi)) < 0 {
		return fmt.Errorf("the bridge needs Pi %s or newer, and the pi on your PATH is %.20s; run pi update", oldestPi, version)
	}
	return nil
}

func majorMinor(version string) []int {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return nil
	}
	return []int{major, minor}
}
