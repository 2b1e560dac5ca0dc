// Package pi knows where the Pi coding agent keeps things, and how it
// reads its arguments.
package pi

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// AgentDirVariable is the environment variable that moves the agent directory.
const AgentDirVariable = "PI_CODING_AGENT_DIR"

// Dirs are the two places that configuration comes from, as absolute paths.
type Dirs struct {
	Agent   string // the user's own, ~/.pi/agent unless moved
	Project string // the project's root, which holds .pi
}

// Locate resolves the directories as Pi does. An empty agentDir means
// $PI_CODING_AGENT_DIR or else ~/.pi/agent; an empty projectDir, the working
// directory.
func Locate(agentDir, projectDir string) (Dirs, error) {
	agent, err := Abs(cmp.Or(agentDir, os.Getenv(AgentDirVariable), "~/.pi/agent"))
	if err != nil {
		return Dirs{}, fmt.Errorf("cannot find Pi's agent directory: %w; set %s", err, AgentDirVariable)
	}
	project, err := Abs(projectDir)
	if err != nil {
		return Dirs{}, fmt.Errorf("cannot find the project's directory: %w", err)
	}
	return Dirs{Agent: agent, Project: project}, nil
}

// Abs is filepath.Abs for a path that may start with ~.
func Abs(path string) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil && strings.HasPrefix(path, "~") {
		return "", err
	}
	return filepath.Abs(paths.ExpandHome(path, home))
}

// Global returns the user's file at a slash-separated path in the agent directory.
func (d Dirs) Global(name string) textfile.File {
	return textfile.File{Path: filepath.Join(d.Agent, name)}
}

// Local returns the project's file at a slash-separated path in .pi.
func (d Dirs) Local(name string) textfile.File {
	return d.InProject(filepath.Join(".pi", name))
}

// InProject returns the project's file at a slash-separated path from its root.
func (d Dirs) InProject(name string) textfile.File {
	return textfile.File{Path: filepath.Join(d.Project, name), Project: d.Project}
}

// Own returns a file of our own, in our folder of the agent directory.
func (d Dirs) Own(name string) textfile.File {
	return textfile.File{Path: filepath.Join(d.OwnFolder(), name), Unversioned: d.OwnFolder()}
}

// OwnFolder returns the path of our folder.
func (d Dirs) OwnFolder() string { return filepath.Join(d.Agent, "extension-settings") }

// MakeOwnFolder creates our folder, and keeps it out of git. It is for code that
// writes there by other means than package textfile.
func (d Dirs) MakeOwnFolder() error {
	if err := os.MkdirAll(d.OwnFolder(), 0o700); err != nil {
		return err
	}
	return textfile.KeepOutOfGit(d.OwnFolder())
}
