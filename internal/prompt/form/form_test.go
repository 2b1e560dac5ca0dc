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

func (p *person) Ask(_ context.Context, question prompt.Question) (prompt.Answer, error) {
	p.saw += fmt.Sprintf("%s\n%s\n%s\n[%s]\n", question.Title, question.Detail, question.Notice, question.Typed)
	if len(p.answers) == 0 {
		return prompt.Answer{}, prompt.ErrDismissed
	}
	answer := p.answers[0]
	p.answers = p.answers[1:]
	chosen := slices.IndexFunc(question.Options, func(o prompt.Option) bool { return o.Label == answer })
	switch {
	case answer == "<" && question.Back:
		return prompt.Answer{}, prompt.ErrBack
	case question.Options == nil:
		return prompt.Answer{Text: answer}, nil
	case chosen < 0:
		return prompt.Answer{}, fmt.Errorf("%q is not among %v", answer, question.Options)
	}
	return prompt.Answer{Value: question.Options[chosen].Value}, nil
}

func TestFill(t *testing.T) {
	accept := func(content string) string { return `{"action":"accept","content":` + content + `}` }
	for _, c := range []struct{ field, answers, want, saw string }{
		{`{"type":"string"}`, "Decline", `{"action":"decline"}`, `MCP server "db" asks: Who\x1b[2J?`},
		{`{"type":"string"}`, "Answer", `{"action":"cancel"}`, "x\n"},
		{`{"type":"string","title":"Name","minLength":2}`, "Answer,,é,éa", accept(`{"x":"éa"}`), "Name\nthe answer needs at least 2 characters"},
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

func TestAFormShowsProgressAndGoesBack(t *testing.T) {
	const params = `{"message":"Who?","requestedSchema":{"properties":{"name":{"type":"string"},"note":{"type":"string"},"sure":{"type":"boolean"}}}}`
	for answers, want := range map[string]string{
		"Answer,Adda,oops,<,<,Ada,,Yes": `{"action":"accept","content":{"name":"Ada","sure":true}}`,
		"Answer,Adda,<,<,Decline":       `{"action":"decline"}`,
	} {
		p := &person{answers: strings.Split(answers, ",")}
		if got, err := Fill(t.Context(), p, "db", []byte(params)); string(got) != want {
			t.Errorf("%s: got %s, %v", answers, got, err)
		}
		if !strings.Contains(p.saw, "MCP server \"db\", question 1 of 3\nname (optional)\n\n[Adda]") {
			t.Errorf("%s: the earlier answer was not shown again:\n%s", answers, p.saw)
		}
	}
}
