package workspace

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/paths"
)

// An Env is a list of "NAME=value", as [os.Environ] returns it. Of two equal
// names the last counts.
type Env []string

// Lookup is like [os.LookupEnv].
func (e Env) Lookup(name string) (string, bool) {
	for _, variable := range slices.Backward(e) {
		key, value, _ := strings.Cut(variable, "=")
		if name != "" && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name)) {
			return value, true
		}
	}
	return "", false
}

// Get is like [os.Getenv].
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Home is like [os.UserHomeDir]. It is empty if the directory is not known.
func (e Env) Home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

// ConfigDir is like [os.UserConfigDir]. It is not absolute if it is not known.
func (e Env) ConfigDir() string {
	switch runtime.GOOS {
	case "windows":
		return e.Get("AppData")
	case "darwin":
		return filepath.Join(e.Home(), "Library", "Application Support")
	}
	return cmp.Or(e.Get("XDG_CONFIG_HOME"), filepath.Join(e.Home(), ".config"))
}

// ExpandHome replaces a leading ~, and leaves the rest of text alone.
func (e Env) ExpandHome(text string) string { return paths.ExpandHome(text, e.Home()) }

// ShortenHome writes the home directory as ~ in each path of a text for a person.
func (e Env) ShortenHome(text string) string {
	home := strings.TrimRight(e.Home(), `/\`)
	if home == "" {
		return text
	}
	text = " " + text
	for _, before := range []string{" ", "("} {
		for _, after := range []string{"/", `\`} {
			text = strings.ReplaceAll(text, before+home+after, before+"~"+after)
		}
	}
	return text[1:]
}

// InModelShell reports whether a model's shell command started this process. Pi sets the variable for no other command.
func (e Env) InModelShell() bool { return e.Get("PI_SESSION_ID") != "" }
