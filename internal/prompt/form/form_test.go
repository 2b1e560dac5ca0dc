package form

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// A person gives answers in turn, an option by its label, and then goes away.
type person struct {
	answers []string
	saw     string
}

func (p *person) Input(_ context.Context, title string) (answer string, _ error) {
	if p.saw += title + "\n"; len(p.answers) == 0 {
		return "", prompt.ErrDismissed
	}
	answer, p.answers = p.answers[0], p.answers[1:]
	return answer, nil
}

func (p *person) Select(ctx context.Context, title string, options []string) (int, error) {
	answer, err := p.Input(ctx, title)
	if err == nil && !slices.Contains(options, answer) {
		err = fmt.Errorf("%q is not among %q", answer, options)
	}
	return slices.Index(options, answer), err
}

func TestFill(t *testing.T) {
	accept := func(content string) string { return `{"action":"accept","content":` + content + `}` }
	for _, c := range []struct{ field, answers, want, saw string }{
		{`{"type":"string"}`, "Decline", `{"action":"decline"}`, `MCP server "db" asks: Who\x1b[2J?`},
		{`{"type":"string"}`, "Answer", `{"action":"cancel"}`, "x\n"},
		{`{"type":"string","title":"Name","minLength":2}`, "Answer,,é,éa", accept(`{"x":"éa"}`), "Name\nthis needs at least 2 characters"},
		{`{"type":"string","default":"me"}`, "Answer,", accept(`{}`), `(default "me")`},
		{`{"type":"integer"}`, "Answer,1.5,1x,9007199254740993", accept(`{"x":9007199254740993}`), "whole number"},
		{`{"type":"number","maximum":2}`, "Answer,3, 1.50", accept(`{"x":1.50}`), "at most 2"},
		{`{"type":"boolean"}`, "Answer,No", accept(`{"x":false}`), ""},
		{`{"enum":["r","g"],"enumNames":["Red","Green"]}`, "Answer,Green", accept(`{"x":"g"}`), ""},
		{`{"oneOf":[{"const":"r","title":"Red"}],"default":"r"}`, "Answer,Skip", accept(`{}`), ""},
		{`{"type":"array","minItems":1,"items":{"enum":["a","b"]}}`, "Answer,Done,[ ] a,[ ] b,[x] a,Done", accept(`{"x":["b"]}`), "at least 1"},
	} {
		p := &person{answers: strings.Split(c.answers, ",")}
		params := `{"message":"Who\u001b[2J?","requestedSchema":{"properties":{"x":` + c.field + `},"required":["x"]}}`
		got, err := Fill(t.Context(), p, "db", []byte(params))
		if err != nil || string(got) != c.want || !strings.Contains(p.saw, c.saw) {
			t.Errorf("%s with %q: %s, %v, having shown %q", c.field, c.answers, got, err, p.saw)
		}
	}
}

func TestAQuestionWithNoFieldsIsAConfirmation(t *testing.T) {
	got, err := Fill(t.Context(), &person{answers: []string{"Accept"}}, "db", []byte(`{"message":"Sure?"}`))
	if string(got) != `{"action":"accept","content":{}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func (p *person) Ask(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
	if question.Options == nil {
		text, err := p.Input(ctx, question.Title)
		return prompt.Answer{Text: text}, err
	}
	var labels []string
	for _, option := range question.Options {
		labels = append(labels, option.Label)
	}
	chosen, err := p.Select(ctx, question.Title, labels)
	if err != nil {
		return prompt.Answer{}, err
	}
	return prompt.Answer{Value: question.Options[chosen].Value}, nil
}
