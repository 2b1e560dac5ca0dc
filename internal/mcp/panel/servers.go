package panel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/config/addflags"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

func (c Command) serverMenu(name string) *menu {
	status := c.statusOf(name)
	server := status.Server
	if server == nil {
		return nil
	}
	m := &menu{
		title:  "MCP › " + name + ": " + c.summary(status),
		detail: c.shorten(fmt.Sprintf("%s %s, %s, from %s", server.Transport, server.Target(), server.Lifecycle, server.Origin)),
	}
	if status.Err != nil {
		m.detail += "\n" + status.Err.Error()
	}
	if status.StoppedIdle {
		m.detail += "\nIt was stopped while idle, and starts again at the next call. To keep it running, choose Lifetime."
	}
	for _, a := range serverActions() {
		run := func(ctx context.Context) (string, error) {
			notice, err := a.run(c, ctx, server)
			return c.shorten(notice), err
		}
		if a.fits(status) {
			m.add(row{group: "Server", label: a.label, run: run})
		}
	}
	m.add(row{group: "Server", label: "Lifetime…", note: string(server.Lifetime()), run: c.choose(func() *menu { return c.lifetimeMenu(server) })})
	if server.Origin.Import == "" {
		m.add(row{group: "Server", label: "Remove…", run: c.choose(func() *menu { return c.removalMenu(server) })})
	}
	tools := c.listedTools([]pool.Status{status})
	view := c.view()
	if slices.ContainsFunc(tools, func(t tool) bool { return names.ReadOnly(t.identity.Hints) }) {
		m.add(row{group: "Permissions", label: "Allow its read-only tools", run: c.saving(ruleFor(server, "(read-only)", policy.Allow))})
	}
	confine := row{group: "Permissions", label: "Confine it by an argument…", run: func(ctx context.Context) (string, error) { return c.confine(ctx, server) }}
	if slices.ContainsFunc(tools, takesPath) {
		confine.label = "Confine it to a folder…"
	}
	if len(tools) > 0 {
		m.add(confine)
	}
	m.add(row{group: "Permissions", label: "Decide for all its tools…", run: c.choose(func() *menu { return c.decisionMenu(ruleFor(server, "", policy.Ask)) })})
	for _, t := range tools {
		m.add(c.toolRow(view, t))
	}
	return m
}

func (c Command) lifetimeMenu(server *config.Server) *menu {
	m := &menu{title: "MCP › Lifetime of " + server.Name, detail: "A server that stops loses what it holds in memory, such as an open page."}
	for _, choice := range []struct {
		lifecycle config.Lifecycle
		meaning   string
	}{
		{config.Lazy, "starts when used, stops when idle"},
		{config.LazyKeepAlive, "starts when used, keeps running"},
		{config.Eager, "starts with Pi, keeps running"},
		{config.KeepAlive, "starts with Pi, and again if it ends"},
	} {
		save := func(context.Context) (string, error) {
			file, err := c.Gateway.Config().SetLifetime(server.Name, choice.lifecycle)
			return fmt.Sprintf("Saved %s as %s in %s.", server.Name, choice.lifecycle, c.shorten(file)), err
		}
		r := row{label: string(choice.lifecycle), note: choice.meaning, run: save}
		if choice.lifecycle == server.Lifetime() {
			r = row{label: r.label, note: "now · " + r.note, current: true, run: back}
		}
		m.add(r)
	}
	return m
}

func (c Command) removalMenu(server *config.Server) *menu {
	remove := func(context.Context) (string, error) {
		file, err := c.Gateway.Config().RemoveServer(server.Name, server.Origin.Project)
		return "Removed " + server.Name + " from " + c.shorten(file) + ".", err
	}
	return &menu{
		title:  "Remove " + server.Name + "?",
		detail: "Its entry in " + c.shorten(server.Origin.File) + " is deleted, with any token in it. Its rules and its sign-in stay.",
		rows:   []row{{label: "Keep it", run: back}, {label: "Remove it", run: remove}},
	}
}

const addHelp = `Type a name and then a command or an address, or paste the JSON from the server's README.
notes npx -y @modelcontextprotocol/server-filesystem ~/notes
docs https://example.com/mcp
The flags of mcp add, such as --env KEY=VALUE and --project, go before a -- and the command.`

// addServer saves a server, starts it, and opens its screen, which has its tools or why it fails.
func (c Command) addServer(ctx context.Context) (string, error) {
	var added []config.NamedEntry
	notice, err := c.enter(ctx, "MCP › Add a server", addHelp, "", func(line string) (string, error) {
		entries, inProject, err := parseServers(line)
		if err != nil {
			return "", err
		}
		cfg := c.Gateway.Config()
		for _, e := range entries {
			if other := cfg.Find(e.Name); other != nil {
				return "", fmt.Errorf("there is a server %q already, in %s; choose another name", e.Name, c.shorten(other.Origin.String()))
			}
		}
		file, err := cfg.AddServers(entries, inProject)
		added = entries
		return "Saved in " + c.shorten(file) + ".", err
	})
	if err != nil || len(added) != 1 {
		return notice, err
	}
	name := added[0].Name
	// The server's screen shows any failure.
	if _, err := c.list(ctx, name); errors.Is(err, prompt.ErrDismissed) {
		return "", err
	}
	return c.browseFrom(ctx, func() *menu { return c.serverMenu(name) }, position{notice: notice})
}

// parseServers reads a JSON snippet, which a name may precede, or the arguments of mcp add.
func parseServers(line string) (entries []config.NamedEntry, inProject bool, err error) {
	line = strings.TrimSpace(line)
	name, rest, _ := strings.Cut(line, " ")
	switch {
	case strings.IndexAny(line, "{\"`") == 0:
		entries, err = config.ParseSnippet("", line)
		return entries, false, err
	case strings.HasPrefix(strings.TrimSpace(rest), "{"):
		entries, err = config.ParseSnippet(name, rest)
		return entries, false, err
	}
	words, err := splitWords(line)
	if err != nil {
		return nil, false, err
	}
	// If a command follows the name directly, every flag is the command's.
	if len(words) > 1 && !strings.HasPrefix(words[0], "-") && !strings.HasPrefix(words[1], "-") && !strings.Contains(words[1], "://") {
		words = slices.Insert(words, 1, "--")
	}
	name, entry, inProject, err := addflags.Parse(words)
	return []config.NamedEntry{{Name: name, JSON: entry}}, inProject, err
}

// splitWords splits a line at spaces outside quotes. Nothing is expanded, and a
// backslash is an ordinary character, as in a Windows path.
func splitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	inWord := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
			inWord = true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words = append(words, word.String())
			inWord = false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("the closing %c is missing", quote)
	}
	return words, nil
}

// A tool is one that a server lists. Unlike the gateway's, it may be hidden or denied.
type tool struct {
	*pool.ToolDefinition
	server   *config.Server
	identity names.Tool
}

func (c Command) listedTools(statuses []pool.Status) []tool {
	var tools []tool
	var identities []names.Tool
	for _, status := range statuses {
		for _, name := range status.Listing.Names() {
			if definition := status.Listing.Find(name); definition.URI == "" || status.Server.ExposeResources {
				identity := status.Listing.Identify(status.Server.Name, name)
				tools = append(tools, tool{definition, status.Server, identity})
				identities = append(identities, identity)
			}
		}
	}
	// A rule may name a tool as the model does.
	for i, alias := range c.Gateway.Config().Spellings.Aliases(identities, nil) {
		tools[i].identity.Alias = alias
	}
	return tools
}

func (t tool) exposure() config.Exposure {
	if t.server.Hides(t.identity) {
		return config.Hidden
	}
	return t.server.Exposure(t.OriginalName)
}

func (t tool) hint() string {
	if names.ReadOnly(t.identity.Hints) {
		return "read-only"
	}
	if len(t.identity.Hints) == 0 {
		return "no hints"
	}
	return "may change data"
}

func (c Command) toolRow(view authz.View, t tool) row {
	note := fmt.Sprintf("%s · %s · %s", view.Summary(t.identity), t.exposure(), t.hint())
	return row{group: "Tools", label: t.OriginalName, note: note, run: c.choose(func() *menu { return c.toolMenu(t) })}
}

func (c Command) toolMenu(t tool) *menu {
	view := c.view()
	usual := view.Decide(policy.Call{Tool: t.identity, Arguments: []byte("{}")})
	why := "With no arguments, " + c.shorten(usual.Reason) + "."
	if best := view.AtBest(t.identity); usual.Action == policy.Deny && best != policy.Deny {
		usual.Action = best
		why = "A call is denied unless its arguments satisfy the rules."
	}
	m := &menu{
		title:  fmt.Sprintf("MCP › %s (%s)", t.identity, t.hint()),
		detail: fmt.Sprintf("Decision: %s. %s\n%s", view.Summary(t.identity), why, strings.TrimSpace(t.Description)),
	}
	conditional := view.DependsOnArguments(t.identity)
	for _, r := range c.decisionMenu(ruleFor(t.server, ":"+t.OriginalName, usual.Action)).rows {
		r.group = "Decision"
		switch {
		case r.current && !conditional:
			r.note = "now"
			r.run = back
		case strings.ContainsAny(t.OriginalName, names.Wildcards+"()"):
			continue // The rule would stand for other tools as well.
		case conditional:
			r.note = "with no condition"
		}
		m.add(r)
	}
	notes := map[config.Exposure]string{config.Direct: "active from the start", config.Deferred: "found by search", config.Hidden: "cannot be called"}
	for _, exposure := range []config.Exposure{config.Direct, config.Deferred, config.Hidden} {
		r := row{group: "Exposure", label: string(exposure), note: notes[exposure], run: func(context.Context) (string, error) {
			file, err := c.Gateway.Config().SetToolExposure(t.server.Name, t.OriginalName, exposure)
			return fmt.Sprintf("Saved %s as %s in %s.", t.identity, exposure, c.shorten(file)), err
		}}
		if exposure == t.exposure() {
			r.note = "now · " + r.note
			r.run = back
		}
		m.add(r)
	}
	return m
}

// list reads a server's tools, starting the server if need be.
func (c Command) list(ctx context.Context, name string) (string, error) {
	return c.starting(ctx, name, c.Gateway.List)
}

// starting runs an operation that may start a server, and returns the server's summary.
func (c Command) starting(ctx context.Context, name string, operation func(context.Context, gateway.Caller, string) error) (string, error) {
	work := func(ctx context.Context) (string, error) {
		err := operation(ctx, gateway.Caller{}, name)
		return name + ": " + c.summary(c.statusOf(name)), err
	}
	if c.inPanel {
		return c.wait(ctx, "Connecting to "+name+"…", work)
	}
	return work(ctx)
}
