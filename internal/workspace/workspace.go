// Package workspace holds what decides which servers, policies and agents are
// in force: the folders, the project's trust and the environment.
//
// A program builds one [Workspace] at its start and passes it down, so that
// every part of it gets the same answers.
package workspace

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// Options select a workspace. The zero value is the one that Pi would use here.
type Options struct {
	AgentDir, ProjectDir string
	Approval             pi.Approval
	// MCPConfig is the value of --mcp-config.
	MCPConfig string
}

// A Workspace is safe for concurrent use. Do not change it once it is shared.
type Workspace struct {
	pi.Dirs
	Approval pi.Approval
	// Revocable says that the approval is Pi's answer at its start, which a "no" in trust.json takes back.
	Revocable bool
	// MCPConfig is the absolute path of a file that takes the place of the
	// user's mcp.json, or empty.
	MCPConfig string
	Env       Env

	savedTrust    *textfile.Cache[Trust]
	trustWithheld *atomic.Bool
	parents       func() []Parent
}

// New returns a workspace with this process's environment. It reads no file yet.
func New(options Options) (*Workspace, error) {
	dirs, err := pi.Locate(options.AgentDir, options.ProjectDir)
	if err != nil {
		return nil, err
	}
	w := In(dirs, options.Approval)
	if options.MCPConfig != "" {
		w.MCPConfig, err = pi.Abs(options.MCPConfig)
	}
	return w, err
}

// In is [New] for directories that are known already.
func In(dirs pi.Dirs, approval pi.Approval) *Workspace {
	w := &Workspace{Dirs: dirs, Approval: approval, Env: os.Environ(), trustWithheld: new(atomic.Bool)}
	w.savedTrust = jsonfile.NewCache(w.trustFile(), w.parseTrust)
	w.parents = sync.OnceValue(w.findParents)
	return w
}

// Extensions returns what a Pi with these arguments would load, less its own.
// The project's count unless trust was declined, because Pi may ask its user
// only after it has loaded the others.
func (w *Workspace) Extensions(args pi.Args) []pi.Extension {
	return w.Dirs.Extensions(args, w.Approval != pi.NotApproved)
}

// ForWriting returns file so that a write may follow a link out of the
// project, if the project is trusted.
func (w *Workspace) ForWriting(file textfile.File) textfile.File {
	file.Trusted = file.Project != "" && w.Trusted()
	return file
}
