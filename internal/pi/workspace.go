package pi

// A Workspace is everything that decides which servers, policies and agents
// are in force for one run.
type Workspace struct {
	Dirs
	Approval Approval
	// MCPConfig is the absolute path of a file that stands in for the user's
	// mcp.json, or empty.
	MCPConfig string
}

// NewWorkspace returns a workspace, given the value of --mcp-config.
func NewWorkspace(dirs Dirs, approval Approval, mcpConfig string) (Workspace, error) {
	w := Workspace{Dirs: dirs, Approval: approval}
	var err error
	if mcpConfig != "" {
		w.MCPConfig, err = Abs(mcpConfig)
	}
	return w, err
}
