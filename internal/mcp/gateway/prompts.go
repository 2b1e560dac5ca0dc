package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Prompt is a server's prompt. Getting it is a call of its target.
type Prompt struct {
	*pool.Prompt `json:"-"`
	Target       `json:"-"`
	// Alias is the prompt's unique name across all servers. It is built like a tool's alias.
	Alias string `json:"-"`
	// Command is its slash command in Pi, which is the one that pi-mcp-adapter gave it.
	Command string `json:"command"`
	// Summary is one line that is safe on a terminal.
	Summary string `json:"summary"`
}

// Prompts returns the caller's prompts as far as they are known. It starts nothing.
func (g *Gateway) Prompts(caller Caller) []Prompt {
	var prompts []Prompt
	var identities []names.Tool
	var hidden []bool
	commands := map[string]bool{}
	now := g.begin(caller)
	for _, s := range g.reachable(now) {
		listing := s.Listing()
		if listing == nil || len(listing.Prompts) == 0 {
			continue
		}
		offers := g.offersName(now, s, listing)
		for i := range listing.Prompts {
			own := &listing.Prompts[i]
			p := Prompt{Prompt: own, Target: Target{s.Name(), pool.PromptPrefix + own.Name}}
			p.Command = names.PiPrefix + commandWord(s.Name()) + "__" + commandWord(own.Name)
			for commands[p.Command] {
				p.Command += "_"
			}
			commands[p.Command] = true
			p.Summary = printable.Line(strings.TrimSpace(p.parameters() + " " + printable.FirstLine(own.Description, 120)))
			prompts = append(prompts, p)
			identities = append(identities, names.Tool{Server: s.Name(), Name: own.Name})
			hidden = append(hidden, listing.Find(p.Tool).Prompt != own || !offers(p.Tool))
		}
	}
	// Hidden prompts keep their names, so that hiding one gives its name to no other.
	var offered []Prompt
	for i, alias := range now.Config.Spellings.Aliases(identities, nil) {
		prompts[i].Alias = alias
		if !hidden[i] {
			offered = append(offered, prompts[i])
		}
	}
	return offered
}

// FindPrompt returns the first of the caller's prompts that matches. If no known prompt
// matches, it lists the servers that have no listing and looks again.
func (g *Gateway) FindPrompt(ctx context.Context, caller Caller, matches func(Prompt) bool) (Prompt, bool) {
	prompts := g.Prompts(caller)
	if !slices.ContainsFunc(prompts, matches) {
		g.Discover(ctx, caller)
		prompts = g.Prompts(caller)
	}
	if i := slices.IndexFunc(prompts, matches); i >= 0 {
		return prompts[i], true
	}
	return Prompt{}, false
}

func commandWord(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "_")
}

func (p Prompt) parameters() string {
	var words []string
	for _, argument := range p.Arguments {
		if argument.Required {
			words = append(words, "<"+argument.Name+">")
		} else {
			words = append(words, "["+argument.Name+"]")
		}
	}
	return strings.Join(words, " ")
}

// ParseArguments reads what was typed after the prompt's command: NAME=VALUE for
// any argument, and values for the others in their order. Quotes keep words
// together. The last argument takes all the words that are left, as they were typed.
func (p Prompt) ParseArguments(line string) (json.RawMessage, error) {
	given, values, open := p.sortWords(splitWords(line))
	usage := strings.TrimSpace("usage: /" + p.Command + " " + p.parameters())
	if len(open) == 0 && len(values) > 0 {
		return nil, fmt.Errorf("the prompt has no argument for %.80q; %s", values[0].value(), usage)
	}
	for i, argument := range open {
		switch {
		case i < len(values)-1 && i == len(open)-1:
			given.Set(argument.Name, rawjson.Quote(asTyped(values[i:])))
		case i < len(values):
			given.Set(argument.Name, rawjson.Quote(values[i].value()))
		case argument.Required:
			return nil, fmt.Errorf("the argument %q is missing; %s", argument.Name, usage)
		}
	}
	return given.Bytes(), nil
}

// sortWords returns the arguments given as NAME=VALUE, the remaining words, and the arguments still without a value.
func (p Prompt) sortWords(words []word) (given rawjson.Object, values []word, open []pool.PromptArgument) {
	for _, w := range words {
		name, value, named := p.cutName(w.text)
		if named {
			given.Set(name, rawjson.Quote(unquote(value)))
		} else {
			values = append(values, w)
		}
	}
	isGiven := func(argument pool.PromptArgument) bool { return given.Get(argument.Name) != "" }
	return given, values, slices.DeleteFunc(slices.Clone(p.Arguments), isGiven)
}

func (p Prompt) cutName(word string) (name, value string, named bool) {
	name, value, named = strings.Cut(word, "=")
	return name, value, named && slices.ContainsFunc(p.Arguments, func(a pool.PromptArgument) bool { return a.Name == name })
}

// A Completion is one way to go on with the line after a prompt's command.
type Completion struct {
	Line  string `json:"value"`
	Label string `json:"label"`
}

// CompleteLine is [Gateway.Complete] for the last word of what is typed after a prompt's command.
func (g *Gateway) CompleteLine(ctx context.Context, caller Caller, p Prompt, line string) ([]Completion, error) {
	words := splitWords(line)
	typed := ""
	if last := len(words) - 1; last >= 0 && strings.HasSuffix(line, words[last].text) {
		typed = words[last].text
		words = words[:last]
	}
	given, values, open := p.sortWords(words)
	for i := range min(len(values), len(open)) {
		given.Set(open[i].Name, rawjson.Quote(values[i].value()))
	}
	name, value, named := p.cutName(typed)
	if !named && len(values) >= len(open) {
		return nil, nil
	} else if !named {
		name = open[len(values)].Name
		value = typed
	}
	argument := rawjson.Object{}.With("name", rawjson.Quote(name)).With("value", rawjson.Quote(value))
	answer, err := g.Complete(ctx, caller, p.Target, rawjson.Object{}.
		With("ref", p.Reference()).With("argument", argument.String()).With("context", `{"arguments":`+given.String()+`}`))
	var completions []Completion
	for _, offered := range gjson.GetBytes(answer, "completion.values").Array() {
		word := offered.Str
		if strings.Contains(word, " ") {
			word = `"` + word + `"`
		}
		// Skip a value that is already typed in full: Enter would pick it again
		// instead of running the command.
		if offered.Str != value && printable.Line(word) == word {
			completions = append(completions, Completion{strings.TrimSuffix(line, value) + word, offered.Str})
		}
	}
	return completions, err
}

// Reference returns the "ref" by which completion/complete names the prompt to its server.
func (p Prompt) Reference() string {
	return `{"type":"ref/prompt","name":` + rawjson.Quote(p.Name) + `}`
}

// A word is a piece of a command's line, and the white space before it.
type word struct{ space, text string }

func (w word) value() string { return unquote(w.text) }

// asTyped joins words with their own line breaks, indentation and quotes.
func asTyped(words []word) string {
	var text strings.Builder
	for _, w := range words {
		text.WriteString(w.space + w.text)
	}
	return strings.TrimPrefix(text.String(), words[0].space)
}

// splitWords splits at white space outside quotes. A quote opens only at the
// start of a word or a value, so that an apostrophe needs no escape.
func splitWords(line string) []word {
	var words []word
	line += " " // Every word now ends at a space.
	for {
		rest := strings.TrimLeftFunc(line, unicode.IsSpace)
		if rest == "" {
			return words
		}
		end := strings.IndexFunc(rest, unicode.IsSpace)
		quote := strings.IndexAny(rest[:end], `"'`)
		opens := quote == 0 || quote > 0 && rest[quote-1] == '='
		if opens {
			if length := strings.IndexByte(rest[quote+1:], rest[quote]); length >= 0 {
				closed := quote + length + len(`""`)
				end = closed + strings.IndexFunc(rest[closed:], unicode.IsSpace)
			}
		}
		words = append(words, word{space: line[:len(line)-len(rest)], text: rest[:end]})
		line = rest[end:]
	}
}

func unquote(word string) string {
	if last := len(word) - 1; last > 0 && word[0] == word[last] && (word[0] == '"' || word[0] == '\'') {
		return word[1:last]
	}
	return word
}

// Complete returns the result of completion/complete for an argument of a prompt or a
// resource template. The typed text goes to the server only if the policy allows the
// target without asking, since a dialog on every keystroke would be unusable.
func (g *Gateway) Complete(ctx context.Context, caller Caller, target Target, params rawjson.Object) (json.RawMessage, error) {
	completion := json.RawMessage(`{"completion":{"values":[]}}`)
	now := g.begin(caller)
	s, err := g.reach(now, target.Server)
	if err != nil {
		return completion, err
	}
	probe := g.identify(Call{Target: target, Arguments: []byte("{}")})
	if now.Decide(probe.Call).Action != policy.Allow {
		return completion, nil
	}
	err = s.Use(ctx, func(conn pool.Conn) (err error) {
		if conn.Offers("completions") {
			completion, err = conn.Request(ctx, "completion/complete", params)
		}
		return err
	})
	return completion, s.Explain(err)
}
