package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/runner"
)

// describeRoster words the agents for the parent's system prompt. The model
// never hears of a broken one, so the user is told, once.
func (p *subagentsPart) describeRoster(_ context.Context, r *runner.Runner, _ any) (string, error) {
	roster, err := r.Roster()
	if err != nil {
		return "", err
	}
	agents, _ := roster.List() // An ignored file is named when its agent is launched.
	lines := []string{"The agents that the subagent tool can start:"}
	for _, agent := range agents {
		for _, broken := range agent.Problems {
			if _, told := p.reported.LoadOrStore(broken, true); !told {
				p.host.user.warn(broken)
			}
		}
		if agent.Usable() {
			lines = append(lines, fmt.Sprintf("- %s (%s): %s", agent.ID, agent.Traits(), strings.Join(strings.Fields(agent.Description), " ")))
		}
	}
	return strings.Join(lines, "\n"), nil
}

// A toolAnswer is what one of the parent's tools returns to the model.
type toolAnswer struct {
	Text    string        `json:"text"`
	IsError bool          `json:"isError"`
	Status  runner.Status `json:"status"`
}

func answerWith(result runner.Result) toolAnswer {
	return toolAnswer{result.Report(), result.State == runner.Failed || result.State == runner.Stopped, result.Status}
}

func (p *subagentsPart) launch(ctx context.Context, r *runner.Runner, request runner.Request) (toolAnswer, error) {
	launched, err := r.Launch(ctx, request)
	for _, note := range launched.Notes {
		p.host.user.tell(levelWarning, note)
	}
	return answerWith(launched), err
}

// childParams has the arguments of every call about one child.
type childParams struct {
	ID      string `json:"agent_id"`
	Verbose bool   `json:"verbose"`
	Message string `json:"message"`
	Offset  int64  `json:"offset"`
}

func waitForChild(ctx context.Context, r *runner.Runner, params childParams) (any, error) {
	r.Wait(ctx, params.ID)
	return struct{}{}, nil
}

func collectChild(_ context.Context, r *runner.Runner, params childParams) (toolAnswer, error) {
	result, err := r.Collect(params.ID)
	answer := answerWith(result)
	if err == nil && params.Verbose {
		answer.Text += "\n\n" + r.Account(result.Status)
	}
	return answer, err
}

func steerChild(_ context.Context, r *runner.Runner, params childParams) (toolAnswer, error) {
	return toolAnswer{Text: "The subagent gets the message before its next turn."}, r.Steer(params.ID, params.Message)
}

func stopChild(_ context.Context, r *runner.Runner, params childParams) (any, error) {
	r.Stop(params.ID)
	return struct{}{}, nil
}

// A mailRequest names the moment at which the bridge can add to the conversation.
type mailRequest string

const (
	betweenTurns mailRequest = "turn"
	beforeExit   mailRequest = "exit" // Pi is in print mode, and would not wait for the children
)

// readMail holds results back while the parent is at work, as Pi does with a follow-up.
func readMail(ctx context.Context, r *runner.Runner, moment mailRequest) ([]runner.Notification, error) {
	if moment == beforeExit {
		r.AwaitNotifications(ctx)
	}
	return slices.DeleteFunc(r.Pending(), func(l runner.Notification) bool { return moment == betweenTurns && !l.Update }), nil
}
