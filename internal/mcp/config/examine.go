package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// Examine returns everything that does not work as it was written, and what
// merely looks wrong. It goes further than Problems, and still runs nothing.
// lookPath is exec.LookPath, which the users of package mcpperm should not have to link.
func (c *Config) Examine(lookPath func(program string) (string, error)) (problems, warnings []problem.Problem) {
	problems = slices.DeleteFunc(slices.Concat(c.Problems, c.ignored), c.IsAboutTrust)
	warnings = slices.Concat(c.Untrusted(), c.warnings)
	for _, name := range c.Settings.toonServers {
		if _, skipped := c.skipped[name]; !skipped && c.Find(name) == nil {
			warnings = append(warnings, problem.Problem{Message: fmt.Sprintf(`"toonEncode" names %q, which is not a server here`, name), Next: "check its spelling"})
		}
	}
	for _, s := range c.Servers {
		if s.Enabled {
			more, moreWarnings := s.examine(lookPath)
			problems = append(problems, more...)
			warnings = slices.Concat(warnings, moreWarnings, s.untranslatedNotes())
		}
	}
	slices.SortStableFunc(problems, func(a, b problem.Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return problems, append(warnings, c.Unimported()...)
}

// Unimported names the servers in other programs' files that are not
// configured and that no import brings in, a file at a time.
func (c *Config) Unimported() []problem.Problem {
	var found []problem.Problem
	for s, servers := range c.unimported {
		verb := " is"
		if len(servers) > 1 {
			verb = " are"
		}
		found = append(found, problem.Problem{
			File:    s.Path,
			Message: strings.Join(servers, ", ") + verb + " not imported",
			Next:    "run extension-settings mcp import " + s.importName,
		})
	}
	return found
}

// Importable returns the imports that would bring in a server that is not configured.
func (c *Config) Importable() []string {
	var imports []string
	for s := range c.unimported {
		imports = names.AppendNew(imports, s.importName)
	}
	return imports
}

func (c *Config) unimported(yield func(source, []string) bool) {
	imported := c.options.distinctSources(c.imports)
	all := c.options.distinctSources(names.AppendNew(slices.Clone(c.imports), ImportNames()...))
	for _, s := range all[len(imported):] {
		if s.restrictsOnly {
			continue
		}
		var servers []string
		f := s.newCache(c.options.Workspace).Get()
		for _, v := range slices.Concat(f.local, f.entries) {
			configured := slices.ContainsFunc(c.Entries, func(s names.Server) bool { return s.Name == v.Key })
			if !configured && !readDefinition(entry{Value: v, file: f}, c.options.Workspace).connection.startsGateway() {
				servers = names.AppendNew(servers, v.Key)
			}
		}
		slices.Sort(servers)
		if len(servers) > 0 && !yield(s, servers) {
			return
		}
	}
}

// examine finds what would keep the server from connecting in this environment.
func (s *Server) examine(lookPath func(string) (string, error)) (problems, warnings []problem.Problem) {
	r := resolver{server: s}
	endpoint := r.endpoint()
	endpoint.Roots = r.roots(endpoint, scriptFolders{})
	if len(r.errors) == 0 && s.Transport == Stdio {
		r.checkForeignCode(endpoint)
		r.checkProgram(endpoint, lookPath)
	}
	for _, name := range r.emptied {
		warnings = append(warnings, s.problem(fmt.Sprintf(`the variable %s is not set, so it is empty in "env"`, name), "export it, if the server needs it"))
	}
	for _, p := range slices.Concat(s.connection.Env, s.connection.Headers) {
		if name, bare := strings.CutPrefix(strings.TrimPrefix(p.Value, "Bearer "), "$"); bare && isVariableName(name) {
			if slices.Contains(r.unexpanded, name) {
				warnings = append(warnings, s.problem(fmt.Sprintf("%q is sent as written, since its variable is not set", p.Name), "export it"))
			} else if !s.connection.dialect.piValues && s.connection.dialect.layout != geminiSettings {
				warnings = append(warnings, s.problem(fmt.Sprintf("%q is sent as written, since a bare $VARIABLE does not expand in this file", p.Name), "write ${VARIABLE}"))
			}
		}
		if strings.HasPrefix(p.Value, "!") && !s.connection.dialect.ours && s.Origin.Import == adapter {
			warnings = append(warnings, s.problem(fmt.Sprintf("%q is sent as written, since ! starts no command in a file that other programs share", p.Name),
				"if it is a command, move the entry to Pi's mcp.json"))
		}
	}
	return r.errors, warnings
}

func (r *resolver) checkProgram(e Endpoint, lookPath func(string) (string, error)) {
	if info, err := os.Stat(e.Dir); err != nil || !info.IsDir() {
		r.fail(fmt.Sprintf(`the "cwd", %s, is not a folder`, e.Dir), "correct it")
		return
	}
	program := e.Command
	if filepath.Base(program) != program {
		program = fromFolder(e.Dir, program)
	} else if slices.ContainsFunc(r.server.connection.Env, func(p pair) bool { return strings.EqualFold(p.Name, "PATH") }) {
		return // it is looked up in a PATH of its own
	}
	switch _, err := lookPath(program); {
	case err == nil:
	case strings.Contains(e.Command, " "):
		r.fail(`the "command" is not a program`, `give the program alone there, and its arguments in "args"`)
	default:
		r.fail(fmt.Sprintf("the program %q is not found", r.server.Target()), "install it, or give its full path")
	}
}

// UnmatchedRestrictions reports each plain name in a list such as excludeTools that
// is none of the server's tools, but close to one. Other names may be meant for
// other servers, or for tools that have gone.
func (s *Server) UnmatchedRestrictions(tools []names.Tool) []problem.Problem {
	var known []string
	for _, t := range tools {
		known = names.AppendNew(known, t.AdapterName())
		known = append(known, t.Name)
	}
	var problems []problem.Problem
	for _, restriction := range s.tools.restrictions {
		for _, rule := range restriction.Rules() {
			item := rule.Pattern
			isPlain := rule.Action != policy.Allow && !rule.ToolRule && !strings.ContainsAny(item, names.Wildcards+"(")
			if !isPlain || slices.Contains(known, item) || slices.ContainsFunc(tools, policy.NewList(item).Has) {
				continue
			}
			if nearest := spelling.Suggest(item[strings.LastIndexByte(item, ':')+1:], known); nearest != "" {
				problems = append(problems, s.problem(fmt.Sprintf("%q in %s is none of its tools, so it restricts nothing", item, rule.Key), nearest))
			}
		}
	}
	return problems
}
