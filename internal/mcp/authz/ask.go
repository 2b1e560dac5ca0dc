package authz

import (
	"context"
	"errors"

	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// Asker puts mcpperm's questions to p. It is nil if p is.
func Asker(p prompt.Prompter) mcpperm.Asker {
	if p == nil {
		return nil
	}
	return func(ctx context.Context, q mcpperm.Question) (mcpperm.Answer, error) {
		question := prompt.Question{Title: q.Title, Detail: q.Detail, Permission: true}
		for _, option := range q.Options {
			question.Options = append(question.Options, prompt.Option{Value: string(option.Choice), Label: option.Label})
		}
		question.Options = append(question.Options, prompt.Option{Value: string(mcpperm.No), Label: "No, and tell the model why", FollowUp: "Why not? The model is told."})
		answer, err := p.Ask(ctx, question)
		if errors.Is(err, prompt.ErrDismissed) {
			return mcpperm.Answer{Choice: mcpperm.No}, nil
		}
		return mcpperm.Answer{Choice: mcpperm.Choice(answer.Value), Reason: answer.Text}, err
	}
}
