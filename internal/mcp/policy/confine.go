package policy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/paths"
)

// Confinement returns the limit that keeps a server to a folder, or to NAME=GLOB.
func (p *Policy) Confinement(server string, tools []names.Tool, limit string, scope Scope) (Rule, error) {
	if strings.ContainsAny(server, names.Wildcards+"()") {
		return Rule{}, fmt.Errorf("the name %q could stand for other servers as well; rename the server", server)
	}
	folder := p.workspace.Env.ExpandHome(limit)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(p.workspace.Project, folder)
	}
	info, err := os.Stat(folder)
	if limit != "" && err == nil && info.IsDir() {
		return p.confineToFolder(server, tools, folder, scope)
	}
	name, glob, isCondition := strings.Cut(limit, "=")
	if !isCondition {
		return Rule{}, fmt.Errorf("there is no folder %q; give a folder that exists, or NAME=GLOB", limit)
	}
	var limits []string
	for _, choice := range splitChoices(glob) {
		limits = append(limits, strings.TrimSuffix(name, "!")+"!="+quoteGlob(choice))
	}
	rule := Rule{Pattern: server + "(" + strings.Join(limits, ", ") + ")", Action: Deny, Scope: scope}
	if err := checkRule(rule); err != nil {
		return Rule{}, err
	}
	if mistake := newPattern(&rule).conditions[0].undeclaredAmong(tools); mistake != "" {
		return Rule{}, fmt.Errorf("nothing was saved, since %s", mistake)
	}
	return rule, nil
}

// splitChoices reads acme,octo and acme|octo as two globs, unless they are in double quotes.
func splitChoices(globs string) []string {
	if strings.HasPrefix(globs, `"`) {
		return []string{globs}
	}
	choices := strings.Split(strings.ReplaceAll(globs, "|", ","), ",")
	for i, choice := range choices {
		choices[i] = strings.TrimSpace(choice)
	}
	return choices
}

func quoteGlob(glob string) string {
	hasSyntax := strings.ContainsAny(glob, ",()=") && !strings.HasPrefix(glob, `"`)
	if hasSyntax || glob != strings.TrimSpace(glob) {
		return `"` + glob + `"`
	}
	return glob
}

func (p *Policy) confineToFolder(server string, tools []names.Tool, folder string, scope Scope) (Rule, error) {
	arguments := pathArguments(tools)
	if len(arguments) == 0 {
		return Rule{}, fmt.Errorf("no tool of %s has an argument that looks like a path; name the argument, as in NAME=%s",
			server, filepath.Join(folder, "*"))
	}
	glob := p.portablePath(folder, scope)
	if strings.ContainsAny(glob, names.Wildcards+`"|{}[]\`) {
		return Rule{}, fmt.Errorf(`a rule cannot name the folder %s, which has one of * ? " | { } [ ] \ in its path`, folder)
	}
	glob = strings.TrimSuffix(glob, "/") + "/*"
	rule := Rule{Pattern: server + "(" + strings.Join(arguments, "|") + "!=" + quoteGlob(glob) + ")", Action: Deny, Scope: scope}
	if other := p.limitApartFrom(newPattern(&rule), folder); other != nil {
		return Rule{}, fmt.Errorf("nothing was saved, since no path could satisfy this limit and %s; remove that rule, "+
			"and confine the server in each project with --project", other)
	}
	return rule, nil
}

// limitApartFrom returns a limit on the same server whose folder has nothing in common with folder, or nil.
func (p *Policy) limitApartFrom(limit *pattern, folder string) *pattern {
	for _, other := range p.patterns() {
		if other.Action != Deny || !other.isLimit() || len(other.conditions) != 1 || other.written != limit.written {
			continue
		}
		g := other.conditions[0].glob
		theirs := absolute(strings.TrimSuffix(g.path, "*"), p.workspace)
		_, inTheirs := paths.Below(theirs, folder)
		_, holdsTheirs := paths.Below(folder, theirs)
		if g.isAnchored() && !names.HasWildcard(theirs) && !inTheirs && !holdsTheirs {
			return other
		}
	}
	return nil
}

// portablePath writes a folder from the home directory, or in a project's rule
// from the project, so that the rule means the same on another machine.
func (p *Policy) portablePath(folder string, scope Scope) string {
	folder = filepath.ToSlash(filepath.Clean(folder))
	below, inProject := paths.CutFolder(folder, filepath.ToSlash(p.workspace.Project))
	if inProject && scope == Project {
		return "./" + below
	}
	home := p.workspace.Env.Home()
	below, inHome := paths.CutFolder(folder, filepath.ToSlash(home))
	if inHome && home != "" {
		return "~/" + below
	}
	return folder
}

// pathArguments returns the names of the tools' arguments that hold paths.
func pathArguments(tools []names.Tool) []string {
	var found []string
	for _, tool := range tools {
		for name, shape := range schema.ShapeOf(tool.Schema).Declared() {
			holdsText := shape.Takes("string") || shape.TakesAnyMember() && !shape.Takes("object")
			if IsPathArgument(name, shape) && holdsText && len(shape.Names()) == 0 {
				found = names.AppendNew(found, strings.Map(func(r rune) rune {
					if notInName(r) {
						return '?'
					}
					return r
				}, name))
			}
		}
	}
	return found
}

// Coverage returns lines that describe what an active limit does to each of its server's
// tools.
func (p *Policy) Coverage(limit Rule, tools []names.Tool) []string {
	parsed := newPattern(&limit)
	var headings []string
	byHeading := map[string][]string{}
	for _, tool := range tools {
		heading := "Limited by " + strings.Join(parsed.conditions[0].declaredIn(p.resolve(Call{Tool: tool}).tool), " and ")
		switch declares := parsed.conditions[0].isDeclaredBy(p.resolve(Call{Tool: tool}).tool); {
		case !declares && p.Offers(tool):
			heading = "Exempt"
		case !declares:
			heading = "Refused, because they have no such argument"
		}
		headings = names.AppendNew(headings, heading)
		byHeading[heading] = append(byHeading[heading], tool.Name)
	}
	isLimited := func(heading string) int { return strings.Index(heading, "Limited") }
	slices.SortStableFunc(headings, func(a, b string) int { return cmp.Compare(isLimited(b), isLimited(a)) })
	var lines []string
	for _, heading := range headings {
		lines = append(lines, heading+": "+strings.Join(byHeading[heading], ", "))
	}
	for _, other := range p.patterns() {
		if other.isLimit() && other.Pattern != limit.Pattern && other.overlaps(parsed, p.configuration.Spellings) {
			lines = append(lines, "A call must also satisfy "+other.String())
		}
	}
	return lines
}
