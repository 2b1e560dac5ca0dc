package client

import (
	"os"
	"os/exec"
	"runtime"
)

// OpenBrowser shows a page in $BROWSER or the desktop's browser, and reports
// whether there was one to start. The browser is the user's, and outlives us.
func OpenBrowser(page string) bool {
	var cmd *exec.Cmd
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		cmd = exec.Command(browser, page)
	case runtime.GOOS == "darwin":
		cmd = exec.Command("open", page)
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", page)
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		cmd = exec.Command("xdg-open", page)
	default:
		return false
	}
	if cmd.Start() != nil {
		return false
	}
	go cmd.Wait() //nolint:errcheck // The page is also printed.
	return true
}
