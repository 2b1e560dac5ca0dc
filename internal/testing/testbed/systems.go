package testbed

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// Symlink is [os.Symlink]. It skips the test on a Windows that makes no links.
func Symlink(t testing.TB, target, link string) {
	t.Helper()
	err := os.Symlink(target, link)
	if err == nil {
		_, err = os.Readlink(link)
	}
	if err != nil && runtime.GOOS == "windows" {
		t.Skip("Wine makes no symbolic links, and Windows needs Developer Mode for them")
	}
	check(t, err)
}

// NeedProgram skips the test on a Windows that lacks a program such as git, go or sh.
func NeedProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && runtime.GOOS == "windows" {
		t.Skipf("Wine has no %s", name)
	}
}

// SkipOnWindows skips the test there. What Windows or Wine lacks completes the reason.
func SkipOnWindows(t testing.TB, lacks string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skipf("Windows or Wine lacks %s", lacks)
	}
}

// OnDrive gives a drive to each path in text that starts with root, such as
// "/srv", on Windows. A path is not absolute there without one.
func OnDrive(text, root string) string {
	if runtime.GOOS != "windows" {
		return text
	}
	return strings.ReplaceAll(text, root, "C:"+root)
}
