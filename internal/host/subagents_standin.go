package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A StandIn takes the parent's place in the shell.
type StandIn struct {
	// Model and Thinking are what routing starts from. If both are empty, they
	// are those with which Pi would start.
	Model    string
	Thinking subagents.Level
	// ModelsFile, if set, lists the models, and Pi is not asked.
	ModelsFile string
}

// Describe tells what the parent would be like.
func (s StandIn) Describe(ctx context.Context, ws *workspace.Workspace, needs runner.Needs) (parent runner.Parent, err error) {
	if s.ModelsFile != "" {
		parent.Models, err = readModels(s.ModelsFile)
	} else {
		parent, err = askPi(ctx, ws, needs)
	}
	if s.Model != "" || s.Thinking != "" {
		parent.Model, parent.Thinking = cmp.Or(s.Model, parent.Model), s.Thinking
	}
	return parent, err
}

func readModels(path string) (models []subagents.Model, err error) {
	const shape = `write it as [{"provider": "…", "id": "…", "thinkingLevels": ["low"]}]`
	text, err := textfile.File{Path: path}.Read()
	if err != nil {
		return nil, err
	}
	if !text.Exists {
		return nil, problem.Problem{File: path, Message: "there is no such file"}
	}
	err = json.Unmarshal(jsonc.ToJSON([]byte(text.Content)), &models)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, text.Problem(max(0, int(syntax.Offset)-1), syntax.Error(), shape)
	}
	if err != nil {
		return nil, problem.Problem{File: path, Message: "is not a list of models", Next: shape}
	}
	for i, model := range models {
		if err := checkModel(model); err != nil {
			return nil, problem.Problem{File: path, Message: fmt.Sprintf("model %d: %v", i+1, err)}
		}
	}
	return models, nil
}

func checkModel(model subagents.Model) (err error) {
	if model.Provider == "" || model.ID == "" {
		return errors.New("it needs a provider and an id")
	}
	for i, level := range model.Levels {
		if model.Levels[i], err = subagents.ParseLevel(string(level)); err != nil {
			return err
		}
	}
	return nil
}

// askPi starts the pi on PATH just long enough to learn what a parent would be like.
func askPi(ctx context.Context, ws *workspace.Workspace, needs runner.Needs) (runner.Parent, error) {
	if _, err := bridge.Refresh(ws.Dirs); err != nil {
		return runner.Parent{}, err
	}
	p := &newHost(ws, nil).subagents
	joined := make(chan *session, 1)
	env, leave, err := p.admit("", false, func(s *session) {
		s.hello.Parts = nil
		s.calls["subagents/brief"] = jsonrpc.Handle(func(context.Context, any) (*runner.Brief, error) {
			joined <- s
			return nil, nil //nolint:nilnil // It has no brief, since it is no subagent.
		})
	})
	if err != nil {
		return runner.Parent{}, err
	}
	defer leave()
	idle, err := startIdlePi(ws, env)
	if err != nil {
		return runner.Parent{}, err
	}
	defer idle.Stop()
	select {
	case <-ctx.Done():
		return runner.Parent{}, context.Cause(ctx)
	case <-idle.Done():
		return runner.Parent{}, fmt.Errorf("pi ended as it started: %s", strings.TrimSpace(idle.Stderr()))
	case s := <-joined:
		parent, err := p.describe(ctx, s, needs)
		parent.Flags, parent.ActiveTools = runner.Flags{}, nil // Those were ours.
		return parent, err
	}
}

func startIdlePi(ws *workspace.Workspace, env []string) (*proc.Process, error) {
	entry, err := bridgeEntry(ws.Dirs)
	if err != nil {
		return nil, err
	}
	approval := "--no-approve"
	if ws.Trusted() {
		approval = "--approve"
	}
	idle, err := proc.Start(proc.Command{
		Name: "pi", Env: env, Dir: ws.Project,
		Args: []string{"--mode", "rpc", "--no-session", "--no-mcp", approval, "--extension", entry},
	})
	if err != nil {
		return nil, fmt.Errorf("%w; install Pi, and put it on PATH", err)
	}
	go func() { _, _ = io.Copy(io.Discard, idle.Stdout) }()
	return idle, nil
}
