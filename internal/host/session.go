package host

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A hello is the first line from a bridge.
type hello struct {
	Revision string        `json:"revision"`
	Parts    []bridge.Part `json:"parts"`
	// Args are those with which this Pi was started.
	Args []string `json:"args"`

	Project       string `json:"project"`
	Trusted       bool   `json:"trusted"`
	PiHadToDecide bool   `json:"piHadToDecide"`
	Mode          string `json:"mode"` // tui, rpc, json or print
	HasUI         bool   `json:"hasUI"`
}

func (h hello) workspace(agentDir string) (*workspace.Workspace, error) {
	args := pi.ParseArgs(h.Args)
	approval := pi.SessionApproval(h.Trusted, h.PiHadToDecide || args.Approval == pi.Approved)
	ws, err := workspace.New(workspace.Options{AgentDir: agentDir, ProjectDir: h.Project, Approval: approval, MCPConfig: args.MCPConfig})
	if err != nil {
		return nil, err
	}
	// Pi keeps its first answer until it exits, even through /reload.
	ws.Revocable = args.Approval != pi.Approved
	return ws, nil
}

// A session is the connection to one bridge: that of the user's session in Pi, or of a subagent's.
type session struct {
	hello hello
	// agent is a subagent's id, and empty in the user's own session.
	agent string
	// base is the caller with the restrictions from Pi's command line.
	base authz.Caller

	conn    *jsonrpc.Conn
	prompts *prompt.Queue
	// ctx ends with the session.
	ctx context.Context
	// Parts add their methods to these two in attach.
	calls         map[string]jsonrpc.Handler
	notifications map[string]jsonrpc.Listener
}

var errOtherRevision = errors.New("extension-settings was upgraded while Pi was running; run /reload, and if that does not help, make extensions/extension-settings writable")

func newSession() *session {
	s := &session{calls: map[string]jsonrpc.Handler{}, notifications: map[string]jsonrpc.Listener{}}
	s.prompts = prompt.NewQueue(prompt.Func(s.ask))
	return s
}

func (s *session) connect(transport jsonrpc.Transport) {
	s.conn = jsonrpc.Over(transport, jsonrpc.Options{Calls: s.calls, Notifications: s.notifications})
}

// accept reads a bridge's hello.
func accept(in io.Reader, out io.Writer) (*session, error) {
	s := newSession()
	buffered := bufio.NewReader(in)
	line, err := buffered.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &s.hello)
	}
	if err != nil {
		return nil, fmt.Errorf("no greeting from Pi's bridge: %w", err)
	}
	if s.hello.Revision != bridge.Revision() {
		return nil, errOtherRevision
	}
	s.base = callerFor(pi.ParseArgs(s.hello.Args))
	s.connect(jsonrpc.Stream(buffered, out))
	return s, nil
}

// serve answers a session until it or ctx ends.
func (h *Host) serve(ctx context.Context, s *session) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.ctx = ctx
	s.notifications["announced"] = jsonrpc.Listen(func(notices []string) {
		_ = bridge.Announce(h.ws.Dirs, notices) // At worst they are shown again.
	})
	h.attachChanges(s)
	for _, name := range s.hello.Parts {
		h.part(name).attach(s)
	}
	return s.conn.Run(ctx)
}

// The levels of a notice.
const (
	levelInfo    = "info"
	levelWarning = "warning"
)

// tell shows text to the person at this Pi, and not to its model.
func (s *session) tell(level, text string) {
	s.notify("notice", map[string]string{"level": level, "text": printable.Block(text)})
}

func (s *session) notify(method string, params any) {
	_ = jsonrpc.Notify(s.ctx, s.conn, method, params) // It fails only when nobody is left to tell.
}

// warn shows each problem.
func (s *session) warn(problems ...problem.Problem) {
	for _, p := range problems {
		s.tell(levelWarning, p.Error())
	}
}

// prompter returns the prompter for this Pi's user, or nil if Pi has no UI.
func (s *session) prompter() prompt.Prompter {
	if !s.hello.HasUI {
		return nil
	}
	return s.prompts
}

func (s *session) ask(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
	answer, err := jsonrpc.Call[*prompt.Answer](ctx, s.conn, "prompt/ask", question)
	if answer == nil {
		return prompt.Answer{}, cmp.Or(err, prompt.ErrDismissed)
	}
	return *answer, nil
}
